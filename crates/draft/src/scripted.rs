//! Runs translated programs in tests, against replies instead of a browser.

use autobrowse_core::{api::Call, inputs::Moment, skill::Skill, values::Values};
use autobrowse_skill::{Backend, CallError, Setup, run, syntax_error};
use serde_json::Value;

struct Scripted<R> {
    reply: R,
    calls: Vec<Call>,
}

impl<R: FnMut(&Call) -> Result<Value, String> + Send> Backend for Scripted<R> {
    async fn call(&mut self, call: &Call, _: &[u32]) -> Result<Value, CallError> {
        self.calls.push(call.clone());
        (self.reply)(call).map_err(CallError::Failed)
    }

    fn language(&self) -> String {
        String::new()
    }
}

/// The answer or the reason for none, and the calls that were made.
pub(crate) fn play(
    skill: &Skill,
    inputs: &[(&str, &str)],
    reply: impl FnMut(&Call) -> Result<Value, String> + Send,
) -> (Result<Value, String>, Vec<Call>) {
    let inputs = skill.inputs.keys().map(|name| (name.as_str(), "")).chain(inputs.iter().copied()).collect();
    let moment = Moment { today: "2027-01-02".parse().unwrap(), unique: "k3".into() };
    let setup =
        Setup::new(Values { inputs, moment, playground: Some("http://town.test".into()) }, skill.url.as_deref());
    let mut backend = Scripted { reply, calls: Vec::new() };
    let answer = futures::executor::block_on(run(&skill.source, setup, &mut backend));
    (answer.map_err(|failure| failure.message), backend.calls)
}

/// The default export of a program that parses, without the helpers after it.
#[track_caller]
pub(crate) fn main_function(skill: &Skill) -> &str {
    assert_eq!(syntax_error(&skill.source), None, "{}", skill.source);
    let from_export = &skill.source[skill.source.find("export").unwrap()..];
    from_export.split("\n\n").next().unwrap()
}
