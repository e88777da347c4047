//! One step as statements, and what is known of the calls that they make.

use autobrowse_core::{
    api::{self, Call},
    command::{Command, Press},
    skill::{KnownCall, Writing},
    target::{Target, VARIABLE},
};

use super::{
    Gap, Translated, Translator,
    aims::Aimed,
    signs::wait_for,
    stored::{Action, Aim, Step},
};
use crate::code::{object, string};

const MOST_SCROLLS: u32 = 1000;

/// An entry of `calls` under the key that the call has in use. The call's variable texts are `*`.
pub(super) fn known(call: &Call) -> KnownCall {
    KnownCall { call: call.key(&|text| text != VARIABLE), ..KnownCall::default() }
}

/// A call of one of `page`'s actions.
struct Act {
    /// Only what its key is made of counts.
    action: api::Action,
    aimed: Option<Aimed>,
    /// Those after the target.
    arguments: Vec<String>,
    options: Vec<(&'static str, String)>,
}

impl Act {
    fn new(action: api::Action, arguments: impl Into<Vec<String>>) -> Self {
        Self { action, aimed: None, arguments: arguments.into(), options: Vec::new() }
    }

    fn on(aimed: Aimed, action: impl FnOnce(Target) -> api::Action, arguments: impl Into<Vec<String>>) -> Self {
        let act = Self::new(action(aimed.outline.clone()), arguments);
        Self { aimed: Some(aimed), ..act }
    }

    fn press(key: &str) -> Self {
        Self::new(api::Action::Press { key: key.into() }, [string(key)])
    }

    fn with(mut self, option: &'static str, value: Option<String>) -> Self {
        self.options.extend(value.map(|value| (option, value)));
        self
    }
}

fn flag(is_set: bool) -> Option<String> {
    is_set.then(|| "true".into())
}

impl<'a> Translator<'a> {
    pub(super) fn step(&mut self, index: usize) -> Translated<Vec<String>> {
        let step: &'a Step = &self.skill.steps[index];
        if self.downloads(index) && !matches!(step.action, Action::Click | Action::Skill { .. }) {
            return Err(Gap(format!("step {} downloads a file without a click. Teach the task again", index + 1)));
        }
        let mut lines = self.action(index, step)?;
        if self.with_dialogs(index).len() == 1 {
            lines.append(&mut self.waits);
        }
        Ok(lines)
    }

    fn action(&mut self, index: usize, step: &'a Step) -> Translated<Vec<String>> {
        let click = |target| api::Action::Click { target, press: Press::default() };
        let aimed = || self.aimed(step.target.as_ref());
        let mut lines = Vec::new();
        let act = match &step.action {
            Action::Click if self.downloads(index) => return self.download(index, aimed()?),
            Action::Click => Act::on(aimed()?, click, []),
            Action::DoubleClick => Act::on(aimed()?, click, []).with("count", Some("2".into())),
            Action::Hover => Act::on(aimed()?, |target| api::Action::Hover { target }, []),
            Action::Check { checked } => {
                Act::on(aimed()?, |target| api::Action::Check { target, on: *checked }, [checked.to_string()])
            }
            Action::Fill { text, enter } => {
                let fill = |target| api::Action::Fill { target, text: text.clone(), enter: *enter };
                Act::on(aimed()?, fill, [self.scope.text(text).to_string()]).with("enter", flag(*enter))
            }
            Action::FillSecret { name, enter } => {
                let fill =
                    Act::on(aimed()?, |target| api::Action::FillSecret { target, name: name.clone() }, [string(name)]);
                if *enter {
                    lines.push(format!("{};", self.call(fill, false)));
                    Act::press("Enter")
                } else {
                    fill
                }
            }
            Action::Type { text } => {
                Act::new(api::Action::Type { text: text.clone() }, [self.scope.text(text).to_string()])
            }
            Action::Select { options } => Act::on(
                aimed()?,
                |target| api::Action::Select { target, options: options.clone() },
                [self.texts(options)],
            ),
            Action::Upload { files } => {
                Act::on(aimed()?, |target| api::Action::Upload { target, files: files.clone() }, [self.texts(files)])
            }
            Action::Drag { to } => {
                let to = self.scope.aim(to)?;
                Act::on(aimed()?, |from| api::Action::Drag { from, to: to.outline.clone().into() }, [to.code()])
            }
            Action::Command { command } => match command.parse() {
                Ok(Command::Press(key)) => Act::press(&key),
                _ => Act::new(api::Action::Command { line: command.clone() }, [string(command)]),
            },
            Action::Dialog { accept, text, asks } => return Ok(self.dialog(step, *accept, text.as_deref(), asks)),
            Action::Open { url } => return self.with_wait(index, self.open(url)),
            Action::Scroll { down, times } => return self.with_wait(index, self.scroll(step, *down, *times)?),
            Action::Skill { name, inputs } => {
                let inputs =
                    object(inputs.iter().map(|(name, template)| (name, self.scope.text(template).to_string())));
                return self.with_wait(index, format!("await skill({}, {inputs});", string(name)));
            }
            Action::Read { into, place } => return self.read(into, place),
            Action::Extract(listing) => {
                return Ok([self.extract(listing)?, Vec::from_iter(wait_for(self.own_sign(index)?))].concat());
            }
            Action::Finish { output } if self.is_in_sign_in => {
                return Ok(vec![format!("outcome = {};", self.answer(output)?), "return;".into()]);
            }
            Action::Finish { output } => return Ok(vec![format!("return {};", self.answer(output)?)]),
        };
        lines.push(format!("{};", self.confirmed_call(index, act)?));
        Ok(lines)
    }

    fn aimed(&self, aim: Option<&Aim>) -> Translated<Aimed> {
        self.scope.aim(aim.unwrap_or(&Aim::default()))
    }

    fn texts(&self, templates: &[String]) -> String {
        let texts: Vec<_> = templates.iter().map(|template| self.scope.text(template).to_string()).collect();
        if texts.len() == 1 { texts.concat() } else { format!("[{}]", texts.join(", ")) }
    }

    fn call(&mut self, act: Act, writes: bool) -> String {
        let verb = act.action.verb();
        let options = (!act.options.is_empty()).then(|| object(act.options));
        let arguments: Vec<_> = act.aimed.iter().map(Aimed::code).chain(act.arguments).chain(options).collect();
        self.calls.push(KnownCall {
            element: act.aimed.and_then(|aimed| aimed.element),
            writing: if writes { Writing::Always } else { Writing::Never },
            ..known(&Call::Act { action: act.action, then: None, optional: false })
        });
        format!("await page.{verb}({})", arguments.join(", "))
    }

    /// The step's last call, which carries its conditions and its writes.
    fn confirmed_call(&mut self, index: usize, act: Act) -> Translated<String> {
        let step = &self.skill.steps[index];
        let then = self.then(index)?;
        let act =
            act.with("optional", flag(self.is_optional(step)?)).with("then", (!then.is_empty()).then(|| object(then)));
        Ok(self.call(act, step.is_write()))
    }

    /// For a statement that takes no `then`.
    fn with_wait(&mut self, index: usize, statement: String) -> Translated<Vec<String>> {
        let wait = wait_for(self.then(index)?);
        self.waits.splice(0..0, wait);
        Ok(vec![statement])
    }

    fn download(&mut self, index: usize, aimed: Aimed) -> Translated<Vec<String>> {
        self.has_file = true;
        let call = self.confirmed_call(index, Act::on(aimed, |target| api::Action::Download { target }, []))?;
        Ok(vec![format!("file = {call}{};", if self.may_end_without_file(index) { ".catch(() => null)" } else { "" })])
    }

    fn open(&self, url: &str) -> String {
        let address = self.scope.address(url);
        let is_start = self.skill.start() == Some(url) && self.scope.reads.is_empty();
        if is_start { "await page.open();".into() } else { format!("await page.open({address});") }
    }

    fn scroll(&self, step: &Step, down: bool, times: u32) -> Translated<String> {
        let target = step.target.as_ref().map(|aim| self.scope.aim(aim)).transpose()?;
        let target = target.map(|aimed| format!(", {}", aimed.object())).unwrap_or_default();
        Ok(format!(
            "await scroll(page, {}, {}{target});",
            string(if down { "down" } else { "up" }),
            times.min(MOST_SCROLLS)
        ))
    }

    fn dialog(&mut self, step: &Step, accept: bool, text: Option<&str>, asks: &str) -> Vec<String> {
        let answer = text.map(|text| self.scope.text(text).to_string());
        let asks = (asks != "{{*}}").then(|| self.scope.line(asks));
        let answer = answer.or(asks.as_ref().map(|_| "undefined".into()));
        let arguments: Vec<_> = [accept.to_string()].into_iter().chain(answer).collect();
        let act = Act::new(api::Action::Dialog { accept, text: None, asks: None }, arguments).with("asks", asks);
        vec![format!("{};", self.call(act, step.is_write()))]
    }
}
