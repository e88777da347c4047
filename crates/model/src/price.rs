//! What tokens cost.

use std::{collections::HashMap, sync::LazyLock};

use autobrowse_core::usage::Tokens;
use serde::Deserialize;

/// US dollars per million tokens. A cache rate that is not given is the input rate.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    input: f64,
    output: f64,
    cache_read: Option<f64>,
    cache_write: Option<f64>,
    cache_write_1h: Option<f64>,
    long: Option<LongPrompt>,
}

/// Factors for a whole request whose prompt is above a size.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct LongPrompt {
    above: u64,
    prompt: f64,
    output: f64,
}

#[derive(Deserialize)]
struct Table {
    as_of: String,
    prices: HashMap<String, Price>,
}

static TABLE: LazyLock<Table> =
    LazyLock::new(|| toml::from_str(include_str!("../prices.toml")).expect("the bundled table parses"));

/// The day on which the bundled prices were current.
pub fn prices_date() -> &'static str {
    &TABLE.as_of
}

impl Price {
    pub(crate) fn listed(id: &str) -> Option<Self> {
        TABLE.prices.get(id).copied()
    }

    pub(crate) fn of(&self, tokens: &Tokens) -> f64 {
        let rated = |count: u64, rate: Option<f64>| count as f64 * rate.unwrap_or(self.input);
        let prompt = rated(tokens.input, None)
            + rated(tokens.cache_read, self.cache_read)
            + rated(tokens.cache_write, self.cache_write)
            + rated(tokens.cache_write_1h, self.cache_write_1h.or(self.cache_write));
        let long = self.long.filter(|long| tokens.prompt() > long.above);
        let (prompt_factor, output_factor) = long.map_or((1.0, 1.0), |long| (long.prompt, long.output));
        (prompt * prompt_factor + tokens.output as f64 * self.output * output_factor) / 1e6
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_token_has_its_own_rate() {
        let tokens = Tokens { input: 1000, cache_read: 20_000, cache_write: 4000, cache_write_1h: 500, output: 300 };
        assert!((Price::listed("claude-sonnet-5-6").unwrap().of(&tokens) - 0.019).abs() < 1e-12);
    }

    #[test]
    fn a_long_prompt_reprices_the_whole_request() {
        let cost =
            |input| Price::listed("claude-haiku-5-5").unwrap().of(&Tokens { input, output: 1000, ..Tokens::default() });
        assert!((cost(100_000) - 0.0105).abs() < 1e-12);
        assert!((cost(200_000) - 0.1025).abs() < 1e-12);
    }
}
