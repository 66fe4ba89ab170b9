use std::{
    fmt,
    iter::Sum,
    ops::{Add, AddAssign, Sub},
};

use serde::{Deserialize, Serialize};

const NANOS_PER_USD: u64 = 1_000_000_000;
const MILLION: u128 = 1_000_000;

/// Nano-dollars. Arithmetic saturates, at zero and at what a database column holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Money(u64);

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{0} is not an amount of dollars: give a number from 0 to 1,000,000,000")]
pub struct NotDollars(f64);

impl Money {
    pub const ZERO: Self = Self(0);
    pub const MAX: Self = Self(i64::MAX as u64);

    pub const fn dollars(whole: u32) -> Self {
        Self(whole as u64 * NANOS_PER_USD)
    }

    pub fn from_usd(usd: f64) -> Result<Self, NotDollars> {
        if (0.0..=1e9).contains(&usd) {
            Ok(Self((usd * NANOS_PER_USD as f64).round() as u64))
        } else {
            Err(NotDollars(usd))
        }
    }

    pub fn from_nanos(nanos: i64) -> Self {
        Self(u64::try_from(nanos).unwrap_or(0))
    }

    pub fn usd(self) -> f64 {
        self.0 as f64 / NANOS_PER_USD as f64
    }

    pub fn nanos(self) -> i64 {
        self.0 as i64
    }

    /// What `tokens` cost at this rate per million, rounded up.
    pub fn for_tokens(self, tokens: u64) -> Self {
        let nanos = (u128::from(self.0) * u128::from(tokens)).div_ceil(MILLION);
        u64::try_from(nanos).map_or(Self::MAX, Self).min(Self::MAX)
    }

    /// How many tokens this amount buys at `rate` per million, rounded down.
    pub fn buys(self, rate: Self) -> u64 {
        let tokens = (u128::from(self.0) * MILLION).checked_div(u128::from(rate.0));
        tokens.and_then(|tokens| u64::try_from(tokens).ok()).unwrap_or(u64::MAX)
    }
}

impl Add for Money {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0)).min(Self::MAX)
    }
}

impl AddAssign for Money {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for Money {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl Sum for Money {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        amounts.fold(Self::ZERO, Add::add)
    }
}

impl fmt::Display for Money {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let below_a_cent = (1..NANOS_PER_USD / 100).contains(&self.0);
        f.pad(&format!("${:.*}", if below_a_cent { 4 } else { 2 }, self.usd()))
    }
}

/// The tokens of one model call. The four counts do not overlap; `output` includes reasoning.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub output: u64,
}

impl Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            input: self.input.saturating_add(other.input),
            cache_read: self.cache_read.saturating_add(other.cache_read),
            cache_write: self.cache_write.saturating_add(other.cache_write),
            output: self.output.saturating_add(other.output),
        }
    }
}

impl Usage {
    pub fn all_input(&self) -> u64 {
        self.input.saturating_add(self.cache_read).saturating_add(self.cache_write)
    }

    pub fn total(&self) -> u64 {
        self.all_input().saturating_add(self.output)
    }
}

/// What a million tokens of each kind cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Price {
    pub input: Money,
    pub cache_read: Money,
    pub cache_write: Money,
    pub output: Money,
}

impl Price {
    pub fn of(&self, usage: &Usage) -> Money {
        self.input.for_tokens(usage.input)
            + self.cache_read.for_tokens(usage.cache_read)
            + self.cache_write.for_tokens(usage.cache_write)
            + self.output.for_tokens(usage.output)
    }
}

/// The most that a coming model call can use.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Quote {
    pub model: String,
    pub price: Price,
    pub input_tokens: u64,
    pub max_tokens: u64,
}

impl Quote {
    pub fn worst_input(&self) -> Money {
        self.price.input.max(self.price.cache_write).for_tokens(self.input_tokens)
    }

    /// What the call is charged if nobody learns how it ended.
    pub fn worst_case(&self) -> Charge {
        Charge {
            model: self.model.clone(),
            usage: Usage { input: self.input_tokens, output: self.max_tokens, ..Usage::default() },
            cost: self.worst_input() + self.price.output.for_tokens(self.max_tokens),
            assumed: true,
        }
    }
}

/// One line of the ledger.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Charge {
    pub model: String,
    pub usage: Usage,
    pub cost: Money,
    /// The provider reported no usage, so this is the worst case.
    pub assumed: bool,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_an_amount_buys_never_costs_more_than_it() {
        for (amount, rate) in [(1, 3), (999_999, 15_000_000_000), (500_000_000, 7), (123_456_789, 1_234_567_891)] {
            let (amount, rate) = (Money(amount), Money(rate));
            assert!(rate.for_tokens(amount.buys(rate)) <= amount);
            assert!(rate.for_tokens(amount.buys(rate) + 1) > amount);
        }
    }

    #[test]
    fn only_real_amounts_are_money() {
        assert_eq!(Money::from_usd(0.1), Ok(Money(100_000_000)));
        assert!([-1.0, f64::NAN, f64::INFINITY, 1e10].iter().all(|usd| Money::from_usd(*usd).is_err()));
    }

    #[test]
    fn small_amounts_stay_visible() {
        assert_eq!(
            [Money::ZERO, Money(1_200_000), Money::dollars(20)].map(|m| m.to_string()),
            ["$0.00", "$0.0012", "$20.00"]
        );
    }
}
