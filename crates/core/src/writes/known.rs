//! The writes that certification saw, which are all that a skill may send.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

use super::{Fields, Write, fields::is_same_value, normalized};
use crate::{
    inputs::Inputs,
    policy::RequestPattern,
    text::{fold, without_numbers},
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct KnownWrite {
    /// A method and a path, in which `*` is any segment.
    #[schemars(with = "String")]
    pub request: RequestPattern,
    /// The name of a GraphQL mutation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub operation: Option<String>,
    /// It is stopped if it lacks the value that was entered in one of these controls.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub carries: Vec<Carried>,
}

/// A control whose value goes into a field of a write. Numbers in both names are written as `#`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Carried {
    pub control: String,
    pub field: String,
    /// The field holds more than the value.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub among_more: bool,
}

impl Carried {
    /// Where the fields hold what was entered, by control.
    pub fn all(entered: &IndexMap<String, String>, fields: &Fields) -> Vec<Self> {
        let carried = |(control, value): (&String, &String)| {
            let candidates = fields.0.iter().flat_map(|(name, _)| {
                [false, true].map(|among_more| Self {
                    control: control.clone(),
                    field: without_numbers(name),
                    among_more,
                })
            });
            // "Piet Harrow" is in piet.harrow@… only by chance.
            let first_line = fold(value.trim().lines().next().unwrap_or_default());
            let is_quoted = |field: &str| {
                fields.0.iter().any(|(name, sent)| without_numbers(name) == field && fold(sent).contains(&first_line))
            };
            let is_telling = |carried: &Self| {
                !carried.among_more || (normalized(value).chars().count() > 3 && is_quoted(&carried.field))
            };
            let holding = candidates.filter(is_telling).filter(|carried| carried.is_in(fields, value));
            holding.min_by_key(|carried| (carried.among_more, carried.field != *control))
        };
        entered.iter().filter(|(_, value)| !normalized(value).is_empty()).filter_map(carried).collect()
    }

    fn is_in(&self, fields: &Fields, entered: &str) -> bool {
        let holds = |value: &str| {
            is_same_value(value, entered) || (self.among_more && normalized(value).contains(&normalized(entered)))
        };
        fields.0.iter().any(|(name, value)| holds(value) && without_numbers(name) == self.field)
    }
}

impl KnownWrite {
    /// What stays the same in a write when the inputs and the records are others.
    pub fn of(write: &Write, inputs: &Inputs) -> Self {
        Self {
            request: RequestPattern::general(&write.method, &write.path(), inputs),
            operation: write.operation.clone(),
            carries: write.carries.clone(),
        }
    }

    pub fn matches(&self, write: &Write) -> bool {
        self.operation == write.operation
            && Url::parse(&write.url).is_ok_and(|url| self.request.matches(&write.method, &url))
    }

    /// Why a write that matches must not leave.
    pub fn objection(&self, entered: &IndexMap<String, String>, fields: &Fields) -> Option<String> {
        let is_lacking = |carried: &&Carried| {
            let value = entered.get(&carried.control).filter(|value| !normalized(value).is_empty());
            value.is_some_and(|value| !carried.is_in(fields, value))
        };
        let lacking = self.carries.iter().find(is_lacking)?;
        Some(format!("its field `{}` lacks the value that was entered in `{}`", lacking.field, lacking.control))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn objection(sent: &str, entered: &str) -> Option<String> {
        let fields = |body| Fields::of(&"http://shop.test/".parse().unwrap(), "", body);
        let typed = |value: &str| IndexMap::from([("quantity".to_owned(), value.to_owned())]);
        let carries = Carried::all(&typed("2"), &fields("item=7&n=2"));
        KnownWrite { request: "POST /".parse().unwrap(), operation: None, carries }
            .objection(&typed(entered), &fields(sent))
    }

    #[test]
    fn a_write_must_carry_the_entered_value_in_its_own_field() {
        assert_eq!(objection("item=7&n=25", "25"), None);
        assert!(objection("item=25&n=1", "25").unwrap().contains("`n` lacks"));
    }

    #[test]
    fn a_value_among_more_is_carried_only_as_it_was_typed() {
        let entered = IndexMap::from([("search".to_owned(), "Piet Harrow".to_owned())]);
        let carried = |body| Carried::all(&entered, &Fields::of(&"http://a.test/".parse().unwrap(), "", body)).len();
        assert_eq!([carried("note=Dear+Piet+Harrow"), carried("email=piet.harrow%40a.test")], [1, 0]);
    }

    #[test]
    fn a_number_may_be_spelled_otherwise() {
        assert_eq!(objection("n=750.5", "750.50"), None);
    }
}
