//! What a model's tokens cost: the configured price, else the one in the `genai-prices` table.

use std::sync::OnceLock;

use genai_prices::{Calculator, PriceCalculation, PriceRequest, Usage, UsageKey};
use muster_http::is_loopback;
use muster_protocol::{Money, Price};
use reqwest::Url;

use crate::endpoint::Endpoint;

const MILLION: f64 = 1e6;

pub enum Tariff {
    Configured(Price),
    Bundled(Listing),
}

impl Tariff {
    pub fn new(endpoint: &Endpoint, base: &Url, model: &str) -> Self {
        match endpoint.provider.prices.get(model) {
            Some(price) => Self::Configured(*price),
            None => Self::Bundled(Listing {
                provider: endpoint.name.clone(),
                base: base.clone(),
                model: model.to_owned(),
                seller: OnceLock::new(),
            }),
        }
    }

    /// A server on this machine is taken to be free.
    pub fn is_unknown(&self) -> bool {
        matches!(self, Self::Bundled(listing) if !is_loopback(&listing.base) && listing.price(1).is_none())
    }

    pub fn price(&self, input_tokens: u64) -> Price {
        match self {
            Self::Configured(price) => *price,
            Self::Bundled(listing) => listing.price(input_tokens).unwrap_or_default(),
        }
    }
}

pub struct Listing {
    provider: String,
    base: Url,
    model: String,
    /// The table's name for the provider, if it lists the model.
    seller: OnceLock<Option<String>>,
}

impl Listing {
    /// The table prices calls and does not show its rates, which vary with the input's size and the time. So
    /// each rate is read from the price of a call of this size whose input is all of one kind.
    fn price(&self, input_tokens: u64) -> Option<Price> {
        let seller = self.seller.get_or_init(|| self.find_seller()).as_deref()?;
        let input = input_tokens.max(1) as f64;
        let call = |kind: UsageKey| {
            let usage =
                Usage::from([(UsageKey::INPUT_TOKENS, input), (kind, input), (UsageKey::OUTPUT_TOKENS, MILLION)]);
            calculate(&PriceRequest::new(&self.model, &usage).with_provider_id(seller))
        };
        let input_rate = |call: &PriceCalculation| Money::from_usd(call.input_price / input * MILLION).ok();
        let uncached = call(UsageKey::INPUT_TOKENS)?;
        Some(Price {
            input: input_rate(&uncached)?,
            cache_read: input_rate(&call(UsageKey::CACHE_READ_TOKENS)?)?,
            cache_write: input_rate(&call(UsageKey::CACHE_WRITE_TOKENS)?)?,
            output: Money::from_usd(uncached.output_price).ok()?,
        })
    }

    fn find_seller(&self) -> Option<String> {
        let usage = Usage::default();
        let request = || PriceRequest::new(&self.model, &usage);
        let listed = calculate(&request().with_provider_api_url(self.base.as_str()))
            .or_else(|| calculate(&request().with_provider_id(&self.provider)))
            // A gateway costs what the model's maker asks, but an open model on this machine does not.
            .or_else(|| if is_loopback(&self.base) { None } else { calculate(&request()) });
        listed.map(|call| call.provider_id)
    }
}

fn calculate(request: &PriceRequest<'_>) -> Option<PriceCalculation> {
    Calculator::bundled().calculate(request).ok()
}
