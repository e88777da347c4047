//! The functions of the API that need no page.

use autobrowse_core::{
    date::{Spelling, convert_date},
    number::read_number,
};
use serde::Deserialize;
use serde_json::Value;

use crate::Setup;

#[derive(Deserialize)]
#[serde(tag = "name", content = "args", rename_all = "lowercase")]
pub(crate) enum Helper {
    Url([String; 1]),
    Number([String; 1]),
    /// The text, its format, the wanted one, and the language of each, which may be empty.
    Date([String; 5]),
    Expand([String; 1]),
}

impl Helper {
    pub fn apply(self, setup: &Setup, language: &str) -> Result<Value, String> {
        // An input is in its author's language, which nobody knows.
        let language_of =
            |text: &str| if setup.values.inputs.iter().any(|(_, value)| value == text) { "" } else { language };
        match self {
            Self::Url([path]) => {
                let joined = url::Url::options().base_url(setup.base.as_ref()).parse(&path);
                joined.map(|url| url.as_str().into()).map_err(|error| format!("{path:?} is no address: {error}"))
            }
            Self::Number([text]) => read_number(&text, language_of(&text)).map_err(|doubt| format!("{text:?} {doubt}")),
            Self::Date([text, from, to, read_in, written_in]) => {
                let [read_in, written_in] =
                    [&read_in, &written_in].map(|tag| if tag == "page" { language } else { tag });
                let read_in = if read_in.is_empty() { language_of(&text) } else { read_in };
                let converted = convert_date(&text, Spelling::new(&from, read_in), Spelling::new(&to, written_in));
                converted.map(Value::from).map_err(|error| error.to_string())
            }
            Self::Expand([text]) => {
                let expanded = setup.values.moment.expand(&text).map_err(|error| error.to_string())?;
                Ok(setup.values.fill(&expanded).into())
            }
        }
    }
}
