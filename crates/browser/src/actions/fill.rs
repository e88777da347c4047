//! Filling a field, with plain text or a secret, and reading it back.

use autobrowse_core::{
    inputs::placeholder,
    policy::host_of,
    secret::{Secret, Secrets, mark},
    target::Target,
    text::{clip, fold, one_line},
};
use serde::Deserialize;
use serde_json::json;
use url::Url;

use crate::{
    error::{CommandError, Result},
    resolve::{Handle, Need},
    session::Session,
    settle::Field,
};

const FIELDS: &str = "input:not([type=hidden]), textarea, select, [contenteditable], [role=textbox]:not(:has(input, textarea, [contenteditable]))[aria-multiline]";

/// How a field takes its text.
#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub(super) enum Entry {
    /// Outright, as a field with a picker does.
    Set,
    /// Over its selected text.
    Selected,
    /// As a paste.
    Editor,
}

#[derive(Debug, PartialEq)]
enum ReadBack {
    Same,
    /// A mask changed spacing, case or punctuation, and not the meaning.
    Reformatted,
    Different,
}

pub(super) fn letters(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).collect::<String>().to_lowercase()
}

fn compare(typed: &str, held: &str) -> ReadBack {
    let amount = |text: &str| text.replace([',', ' ', '$', '€', '£', '%'], "").parse::<f64>().ok();
    let is_grouping = |c: char| c.is_whitespace() || "-()./".contains(c);
    let kept =
        |c: char| c.is_alphanumeric() || held.contains(c) || (is_grouping(c) && !typed.contains(char::is_alphabetic));
    match (amount(typed), amount(held)) {
        _ if held.replace("\r\n", "\n") == typed.replace("\r\n", "\n") => ReadBack::Same,
        (Some(wanted), Some(found))
            if wanted == found && (letters(held).contains(&letters(typed)) || typed.contains('.')) =>
        {
            ReadBack::Reformatted
        }
        (Some(_), Some(_)) => ReadBack::Different,
        _ if fold(typed) == fold(held) || (letters(typed) == letters(held) && typed.chars().all(kept)) => {
            ReadBack::Reformatted
        }
        _ => ReadBack::Different,
    }
}

pub(super) fn mismatch(handle: &Handle, typed: &str, held: &str) -> CommandError {
    let (length, wanted) = (held.chars().count(), typed.chars().count());
    let how = match held {
        _ if length > 0 && length < wanted && typed.starts_with(held) => {
            format!("kept only the first {length} of {wanted} characters. Shorten the text")
        }
        "" => "is empty: the page refused or removed the text. Try `click` and `type`, or another format".into(),
        _ => "holds something else than was typed: the page rewrote it. Check the format that it wants".into(),
    };
    CommandError::NotAsAsked(format!("{handle} {how}."))
}

impl Session {
    pub(super) async fn fill(&mut self, target: &Target, text: &str, enter: bool) -> Result<()> {
        // A model that has seen a secret's placeholder may well type that.
        let secrets = self.secrets();
        let meant = secrets.iter().find(|secret| {
            !secret.domains.is_empty()
                && [&mark(&secret.name), &placeholder(&secret.name), &secret.value].contains(&&text.to_owned())
        });
        match meant {
            Some(secret) => self.fill_secret(target, &secret.name).await?,
            None => self.fill_text(target, text, enter).await?,
        }
        if enter {
            self.outcome.output += " Pressed Enter.";
            self.stroke("Enter").await?;
        }
        Ok(())
    }

    async fn fill_text(&mut self, target: &Target, text: &str, more_follows: bool) -> Result<()> {
        let handle = self.take(target, Need::field(FIELDS)).await?;
        self.protect_password(&handle, text);
        let output = format!("Filled {handle}.");
        if !more_follows {
            self.outcome.output.clone_from(&output);
        }
        self.note_entered(if handle.is_password { "" } else { text });
        let entry = self.replace_text(&handle, text).await?;
        if entry == Entry::Editor {
            return self.require_in_editor(&handle, text).await.and_then(|()| self.say(output));
        }
        let field = self.field_after_input(&handle).await?;
        let offers = field.as_ref().is_some_and(|field| field.offers_choices);
        let output = output
            + if offers && !more_follows {
                " Its list is open, and nothing is chosen until an option is clicked."
            } else {
                ""
            };
        match field.as_ref().map(|field| (field.value.as_str(), compare(text, &field.value))) {
            None => self.say(format!("{output} It left the page before it could be read back.")),
            Some((_, ReadBack::Same)) => self.say(output),
            // An editor keeps line breaks as blocks, which read back with other spacing.
            Some((held, _)) if text.contains('\n') && one_line(held) == one_line(text) && held.contains('\n') => {
                self.say(output)
            }
            Some((held, ReadBack::Reformatted)) => {
                self.say(format!("{output} The page reformatted it as {:?}.", clip(&self.secrets().redact(held), 200)))
            }
            Some((held, _)) if entry == Entry::Set && fold(&held.replace('T', " ")) == fold(text) => self.say(output),
            Some((held, ReadBack::Different)) => Err(mismatch(&handle, text, held)),
        }
    }

    pub(super) async fn replace_text(&mut self, handle: &Handle, text: &str) -> Result<Entry> {
        self.begin_effects();
        let entry = self.when_ready(handle, "beginFill", json!([text])).await?;
        if entry == Entry::Editor {
            self.select_all(handle).await?;
        }
        match (entry, text) {
            (Entry::Set, _) => {}
            (_, "") => self.stroke("Delete").await?,
            (Entry::Editor, _) if self.on(handle, "pasteInto", json!([text])).await? => {}
            _ => self.insert(text).await?,
        }
        Ok(entry)
    }

    async fn select_all(&mut self, editor: &Handle) -> Result<()> {
        let keys: String = self.page(&editor.world, "selectAllKeys", json!([])).await?;
        self.stroke(&keys).await?;
        self.settle().await?;
        self.begin_effects();
        Ok(())
    }

    /// In code every space counts, so no reformatting passes.
    async fn require_in_editor(&mut self, editor: &Handle, text: &str) -> Result<()> {
        self.settle().await?;
        self.select_all(editor).await?;
        let held = self.on::<String>(editor, "copyFrom", json!([])).await?.replace("\r\n", "\n");
        // The next key would replace a text that stayed selected.
        self.stroke("ArrowRight").await?;
        // With nothing to select, editors copy the empty line.
        let is_kept = held == text.replace("\r\n", "\n") || (text.is_empty() && held == "\n");
        if is_kept { Ok(()) } else { Err(mismatch(editor, text, &held)) }
    }

    /// The field once the page has reacted; if it is gone by then, as it was just after the input.
    async fn field_after_input(&mut self, handle: &Handle) -> Result<Option<Field>> {
        let at_once = self.ask_ahead(&handle.world, "fieldState", handle.reference);
        Ok(self.read_back(handle).await?.or_else(|| at_once().map(|field| Field { offers_choices: false, ..field })))
    }

    /// Text that goes into a password field is a secret from then on, declared or not.
    pub(super) fn protect_password(&mut self, handle: &Handle, text: &str) {
        let secrets = self.secrets();
        if self.options.is_guarded && handle.is_password && secrets.redact(text) == text {
            let name = (1..)
                .map(|number| format!("typed_{number}"))
                .find(|name| secrets.get(name).is_none())
                .unwrap_or_default();
            self.add_secrets(&Secrets::new(vec![Secret { name, value: text.into(), domains: Vec::new() }]));
        }
    }

    pub(super) async fn fill_secret(&mut self, target: &Target, name: &str) -> Result<()> {
        let secrets = self.secrets();
        let secret = secrets.get(name).ok_or_else(|| {
            let names: Vec<_> = secrets.iter().map(|secret| secret.name.as_str()).collect();
            let known = if names.is_empty() {
                "This run has none.".into()
            } else {
                format!("There are: {}.", names.join(", "))
            };
            CommandError::NoSecret { name: name.into(), known }
        })?;
        let handle = self.take(target, Need::field(FIELDS)).await?;
        // The origin of the document itself: a frame's address can be about:blank, or change under a reader.
        let origin = self
            .watch
            .state()
            .frames
            .get(&handle.world.frame)
            .and_then(|frame| Url::parse(&frame.main.as_ref()?.origin).ok());
        if !origin.as_ref().is_some_and(|origin| secret.domains.iter().any(|domain| domain.matches(origin))) {
            let allowed = secret.domains.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
            return Err(CommandError::SecretDomain {
                name: secret.name.clone(),
                allowed,
                host: origin.as_ref().map_or("no site", host_of).into(),
            });
        }
        self.begin_effects();
        self.when_ready::<()>(&handle, "insertSecret", json!([secret.value])).await?;
        self.outcome.output = format!("Filled {handle} with the secret {}.", secret.name);
        match self.field_after_input(&handle).await?.map(|field| field.value) {
            Some(held) if compare(&secret.value, &held) == ReadBack::Different => {
                Err(mismatch(&handle, &secret.value, &held))
            }
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{ReadBack::*, compare};

    #[test]
    fn only_a_change_of_form_is_a_reformatting() {
        for (typed, held, verdict) in [
            ("5551234567", "(555) 123-4567", Reformatted),
            ("555-123-4567", "5551234567", Reformatted),
            ("1500", "$1,500.00", Reformatted),
            ("ab1 2cd", "AB1 2CD", Reformatted),
            ("1500", "15.00", Different),
            ("1.5", "15", Different),
            ("-5", "5", Different),
            ("007", "7", Different),
            ("a+b@x.org", "ab@x.org", Different),
            ("O'Brien", "OBrien", Different),
            ("abcdef", "abc", Different),
        ] {
            assert_eq!(compare(typed, held), verdict, "{typed} as {held}");
        }
    }
}
