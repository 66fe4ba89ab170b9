use muster_protocol::{
    Day, Money, Task, Usage,
    messages::{CostGroup, CostLine, ListCosts},
};

use super::{Limit, parsed};
use crate::{Account, Connection, Result, sql::Sql};

/// Postgres sums integers into decimals, hence the casts.
const SUMS: &str = ", COUNT(*) AS calls, CAST(SUM(input) AS BIGINT) AS input, \
    CAST(SUM(cache_read) AS BIGINT) AS cache_read, CAST(SUM(cache_write) AS BIGINT) AS cache_write, \
    CAST(SUM(output) AS BIGINT) AS output, CAST(SUM(cost) AS BIGINT) AS total, \
    CAST(SUM(cost * assumed) AS BIGINT) AS assumed FROM ledger WHERE TRUE";

type SummedRow = (String, Option<String>, i64, i64, i64, i64, i64, i64, i64);

impl Connection {
    pub async fn spent(&mut self, account: &Account) -> Result<Money> {
        let sql = Sql::new("SELECT cost FROM spend WHERE account = ?").bind(&*account.to_string());
        self.number(sql).await.map(Money::from_nanos)
    }

    pub async fn costs(&mut self, query: &ListCosts) -> Result<Vec<CostLine>> {
        let today = self.now().await?.day();
        let (key, order) = match query.by {
            CostGroup::Run => ("run AS key, MIN(task) AS titled", "total DESC, key"),
            CostGroup::Task => ("task AS key, MIN(task) AS titled", "total DESC, key"),
            CostGroup::Goal => ("goal AS key, MIN(goal) AS titled", "total DESC, key"),
            CostGroup::Agent => ("agent AS key, '' AS titled", "total DESC, key"),
            CostGroup::Model => ("model AS key, '' AS titled", "total DESC, key"),
            CostGroup::Day => ("CAST(day AS TEXT) AS key, '' AS titled", "key DESC"),
        };
        let sql = Sql::new(
            "SELECT key, tasks.data, calls, input, cache_read, cache_write, output, total, assumed FROM (SELECT ",
        )
        .then(key)
        .then(SUMS)
        .given(" AND day > ?", query.days.map(|days| today.0 - i64::from(days)))
        .given(" AND goal = ?", query.goal)
        .then(" GROUP BY 1 ORDER BY ")
        .then(order)
        .then(" LIMIT ?) AS sums LEFT JOIN tasks ON tasks.id = titled ORDER BY ")
        .bind(Limit::new(query.limit).0)
        .then(order);
        self.rows::<SummedRow>(sql).await?.into_iter().map(|row| cost_line(query.by, row)).collect()
    }
}

fn cost_line(by: CostGroup, row: SummedRow) -> Result<CostLine> {
    let (key, task, calls, input, cache_read, cache_write, output, cost, assumed) = row;
    let [calls, input, cache_read, cache_write, output] =
        [calls, input, cache_read, cache_write, output].map(i64::unsigned_abs);
    Ok(CostLine {
        key: if by == CostGroup::Day { Day(parsed(&key)?).to_string() } else { key },
        title: task.map(|data| serde_json::from_str::<Task>(&data)).transpose()?.map(|task| task.spec.title),
        calls,
        usage: Usage { input, cache_read, cache_write, output },
        cost: Money::from_nanos(cost),
        assumed: Money::from_nanos(assumed),
    })
}
