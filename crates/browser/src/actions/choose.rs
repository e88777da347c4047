//! Checkboxes and lists of options, native or not.

use autobrowse_core::{target::Target, text::fold};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    error::{CommandError, Obstacle, Result},
    resolve::Handle,
    session::Session,
};

const CHECKABLE: &str =
    "[type=checkbox], [type=radio], [aria-checked], [aria-pressed], [role=checkbox], [role=radio], [role=switch]";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Checkable {
    /// True, false, "mixed", or null if it cannot be checked.
    state: Value,
    is_radio: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct List {
    is_open: bool,
    takes_text: bool,
    text: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Choice {
    #[serde(rename = "ref")]
    reference: u32,
    label: String,
    is_chosen: bool,
}

impl Session {
    pub(super) async fn check(&mut self, target: &Target, wanted: bool) -> Result<()> {
        let found = self.resolve_as(target, !target.is_ref()).await?;
        let handle = self.field_of(found, CHECKABLE).await?;
        self.involve(&handle).await?;
        let word = if wanted { "checked" } else { "unchecked" };
        let before: Checkable = self.on(&handle, "checkState", json!([])).await?;
        match before.state {
            Value::Null => {
                return Err(CommandError::Obstacle {
                    subject: handle.to_string(),
                    obstacle: Obstacle::NotCheckable(String::new()),
                });
            }
            state if state == wanted => return self.say(format!("{handle} was already {word}.")),
            _ if before.is_radio && !wanted => {
                return Err(CommandError::NotAsAsked(format!(
                    "{handle} cannot be unchecked. `check` another of its group."
                )));
            }
            _ => {}
        }
        self.click_element(&handle, 1, &format!("Clicked {handle}; its state was not read back.")).await?;
        self.settle().await?;
        match self.unless_leaving::<Checkable>(&handle.world, "checkState", json!([handle.reference])).await? {
            Some(after) if after.state == wanted => self.say(format!("{handle} is now {word}.")),
            Some(_) => Err(CommandError::NotAsAsked(format!(
                "{handle} was clicked, but is not {word}: the page undid or ignored it."
            ))),
            None => self.say(format!("Clicked {handle}. It left the page before its state could be read back.")),
        }
    }

    pub(super) async fn select(&mut self, target: &Target, options: &[String]) -> Result<()> {
        let found = self.resolve(target).await?;
        let handle = self.field_of(found, "select, [role=combobox], [role=listbox]").await?;
        self.involve(&handle).await?;
        self.begin_effects();
        self.outcome.output = format!("Chose in {handle}; the choice was not read back.");
        let Some(expected) = self.when_ready::<Option<String>>(&handle, "selectNative", json!([options])).await? else {
            self.outcome.output.clear();
            return self.select_custom(&handle, options).await;
        };
        self.settle().await?;
        match self.unless_leaving::<String>(&handle.world, "fieldValue", json!([handle.reference])).await? {
            Some(held) if held != expected => Err(CommandError::NotAsAsked(format!(
                "{handle} was set to \"{expected}\", but the page changed it to \"{held}\"."
            ))),
            _ => self.say(format!("Selected \"{expected}\" in {handle}.")),
        }
    }

    /// Several words are one option if there is such an option, and else one option each.
    async fn select_custom(&mut self, handle: &Handle, options: &[String]) -> Result<()> {
        let mut labels = Vec::new();
        match self.pick(handle, &options.join(" ")).await {
            Err(CommandError::Obstacle { obstacle: Obstacle::NoOption(offered), .. })
                if options.len() > 1
                    && options.iter().all(|option| fold(&offered).contains(&format!("\"{}\"", fold(option)))) =>
            {
                for option in options {
                    labels.push(self.pick(handle, option).await?);
                }
            }
            picked => labels.push(picked?),
        }
        self.say(format!("Selected \"{}\" in {handle}.", labels.join("\", \"")))
    }

    /// Opens the list, clicks the option and reads the choice back. Returns the option's label.
    async fn pick(&mut self, list: &Handle, wanted: &str) -> Result<String> {
        let before: List = self.when_ready(list, "beginSelect", json!([wanted])).await?;
        if !before.is_open {
            self.click_element(list, 1, "").await?;
            self.settle().await?;
        }
        let mut found = self.on::<Choice>(list, "findOption", json!([wanted])).await;
        // A list that shows its options and takes no text has nothing more to come.
        let is_missing = matches!(&found, Err(CommandError::Obstacle { obstacle: Obstacle::NoOption(offered), .. }) if offered.is_empty() || before.takes_text);
        let searches = is_missing && before.takes_text;
        if searches {
            self.replace_text(list, wanted).await?;
            self.settle().await?;
        }
        if is_missing {
            let offered_at_first =
                std::mem::replace(&mut found, self.when_ready(list, "findOption", json!([wanted])).await);
            if matches!(&found, Err(CommandError::Obstacle { obstacle: Obstacle::NoOption(offered), .. }) if offered.is_empty())
            {
                found = offered_at_first;
            }
        }
        let choice = match found {
            Ok(choice) if choice.is_chosen => {
                return self.close_list(list, &before, wanted).await.map(|()| choice.label);
            }
            Ok(choice) => choice,
            Err(error) => {
                if searches {
                    self.replace_text(list, &before.text).await?;
                }
                self.close_list(list, &before, wanted).await?;
                return Err(error);
            }
        };
        let option = Handle {
            reference: choice.reference,
            brief: format!("option \"{}\"", choice.label),
            shown: true,
            ..list.clone()
        };
        self.click_element(&option, 1, &format!("Clicked {option}; the choice was not read back.")).await?;
        self.settle().await?;
        let arguments = json!([list.reference, choice.reference, [&choice.label, wanted]]);
        match self.unless_leaving(&list.world, "showsChoice", arguments).await? {
            Some(false) => {
                Err(CommandError::NotAsAsked(format!("{option} was clicked, but {list} does not show it as chosen.")))
            }
            _ => self.close_list(list, &before, wanted).await.map(|()| choice.label),
        }
    }

    /// Leaves a list as closed as it was found. Escape with no list open would close a dialog around the control.
    async fn close_list(&mut self, list: &Handle, before: &List, wanted: &str) -> Result<()> {
        let arguments = json!([list.reference, wanted]);
        if !before.is_open && self.unless_leaving(&list.world, "isListOpen", arguments).await? == Some(true) {
            self.stroke("Escape").await?;
            self.settle().await?;
        }
        Ok(())
    }
}
