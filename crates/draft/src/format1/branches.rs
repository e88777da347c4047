//! The program's outline: its sign-in, its branches and its ending.

use std::ops::Range;

use super::{
    Translated, Translator,
    stored::{Action, Step, When},
};
use crate::code::{indented, object, string};

fn block(opening: String, body: Vec<String>, closing: &str) -> Vec<String> {
    [opening].into_iter().chain(indented(body)).chain([closing.into()]).collect()
}

pub(super) fn strings(texts: &[String]) -> String {
    format!("[{}]", texts.iter().map(|text| string(text)).collect::<Vec<_>>().join(", "))
}

impl Translator<'_> {
    pub(super) fn statements(&mut self) -> Translated<Vec<String>> {
        let steps = &self.skill.steps;
        let start = steps.iter().position(|step| step.sign_in).unwrap_or(0);
        let end = steps.iter().rposition(|step| step.sign_in).map_or(0, |last| last + 1);
        let body = [
            self.steps(0..start)?,
            self.sign_in(start..end)?,
            self.steps(end..steps.len())?,
            self.await_done(),
            vec![format!("return {};", self.answer(&self.skill.output)?)],
        ];
        let reads = steps.iter().any(|step| matches!(step.action, Action::Read { .. } | Action::Extract(_)));
        let variables = [reads.then_some("const found = {};"), self.has_file.then_some("let file;")];
        Ok(variables.into_iter().flatten().map(String::from).chain(body.concat()).collect())
    }

    fn sign_in(&mut self, steps: Range<usize>) -> Translated<Vec<String>> {
        if steps.is_empty() {
            return Ok(Vec::new());
        }
        self.is_in_sign_in = true;
        let mut lines = block("await signIn(async () => {".into(), self.steps(steps.clone())?, "});");
        self.is_in_sign_in = false;
        if self.skill.steps[steps].iter().any(|step| matches!(step.action, Action::Finish { .. })) {
            lines.insert(0, "let outcome;".into());
            lines.push("if (outcome) return outcome;".into());
        }
        Ok(lines)
    }

    fn steps(&mut self, mut steps: Range<usize>) -> Translated<Vec<String>> {
        let mut lines = Vec::new();
        while !steps.is_empty() {
            let shares_test = |index: &usize| shares_test(&self.skill.steps[index - 1], &self.skill.steps[*index]);
            let end = steps.start + 1 + (steps.start + 1..steps.end).take_while(shares_test).count();
            let test = self.test(steps.start..end)?;
            let body = (steps.start..end).map(|index| self.step(index)).collect::<Translated<Vec<_>>>()?.concat();
            lines.extend(match test {
                Some(test) => block(format!("if ({test}) {{"), body, "}"),
                None => body,
            });
            steps.start = end;
        }
        Ok(lines)
    }

    /// The expression that decides whether these steps run, unless they always do or are merely `optional`.
    fn test(&self, steps: Range<usize>) -> Translated<Option<String>> {
        let step = &self.skill.steps[steps.start];
        let value = |name: &str| self.scope.value(name).unwrap_or_else(|| string(""));
        Ok(Some(match &step.when {
            None => return Ok(None),
            Some(When::Given(name)) => value(name),
            Some(When::Input { name, is, is_not }) => {
                format!("isAmong({}, {}, {}, {})", string(name), value(name), strings(is), strings(is_not))
            }
            Some(When::TargetShown) if self.is_optional(step)? => return Ok(None),
            Some(When::TargetShown) => match &step.target {
                Some(aim) => format!("await page.count({})", self.scope.aim(aim)?.sign()),
                None => "false".into(),
            },
            Some(When::Text(pattern)) => {
                let (cue, signs) = (self.scope.line(pattern), self.signs_of_moving_on(steps.end)?);
                if signs.is_empty() {
                    format!(r#"{cue}.test(await page.text("html"))"#)
                } else {
                    format!("await comesFirst(page, {}, {})", object([("text", cue)]), signs.join(", "))
                }
            }
        }))
    }

    /// Whether `optional` can say that the step runs only if its target is shown. That takes a step of one call.
    pub(super) fn is_optional(&self, step: &Step) -> Translated<bool> {
        let is_one_call = step.acts()
            && !matches!(
                step.action,
                Action::FillSecret { enter: true, .. }
                    | Action::Open { .. }
                    | Action::Type { .. }
                    | Action::Scroll { .. }
                    | Action::Dialog { .. }
                    | Action::Command { .. }
                    | Action::Skill { .. }
            );
        match &step.target {
            Some(aim) if is_one_call && step.when == Some(When::TargetShown) => {
                Ok(!self.scope.aim(aim)?.looks_up_row())
            }
            _ => Ok(false),
        }
    }

    /// Conditions that show the page to be ready for a step from here on. None if the next step needs nothing of it.
    fn signs_of_moving_on(&self, from: usize) -> Translated<Vec<String>> {
        let mut signs = Vec::new();
        for (index, step) in self.skill.steps.iter().enumerate().skip(from) {
            let sign = match (&step.when, &step.target) {
                (Some(When::Text(pattern)), _) => object([("text", self.scope.line(pattern))]),
                (_, Some(aim)) => object([("shown", self.scope.aim(aim)?.sign())]),
                (None, None) if Some(index) <= self.last_action() => return Ok(Vec::new()),
                _ => continue,
            };
            if !signs.contains(&sign) {
                signs.push(sign);
            }
            if step.when.is_none() {
                return Ok(signs);
            }
        }
        let done = self.page_sign(&self.skill.done);
        Ok(if done.is_empty() { Vec::new() } else { [signs, vec![object(done)]].concat() })
    }
}

/// Whether a step runs exactly when the one before it has. What a page shows lasts only while nothing acts on it.
fn shares_test(earlier: &Step, step: &Step) -> bool {
    earlier.when == step.when
        && match step.when {
            Some(When::Given(_) | When::Input { .. }) => true,
            Some(When::Text(_)) => matches!(earlier.action, Action::Read { .. }),
            Some(When::TargetShown) | None => false,
        }
}
