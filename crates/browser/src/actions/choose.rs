//! Checkboxes and lists of options, native or not.

use autobrowse_core::{command::Press, target::Target, text::fold};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    error::{CommandError, Obstacle, Result},
    resolve::{Handle, Need},
    session::Session,
    settle::Field,
};

const CHECKABLE: &str =
    "[type=checkbox], [type=radio], [aria-checked], [aria-pressed], [role=checkbox], [role=radio], [role=switch]";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct List {
    is_open: bool,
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

#[derive(Deserialize)]
struct Chosen {
    expected: String,
    /// How often the page showed the option's text before, if the list has a blank first option.
    namesakes: Option<usize>,
}

impl Session {
    pub(super) async fn check(&mut self, target: &Target, wanted: bool) -> Result<()> {
        let handle = self.take(target, Need { may_be_hidden: target.is_ref(), ..Need::field(CHECKABLE) }).await?;
        let word = if wanted { "checked" } else { "unchecked" };
        let before: Field = self.on(&handle, "fieldState", json!([])).await?;
        match before.checked {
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
        self.click_element(&handle, &Press::default(), &format!("Clicked {handle}; its state was not read back."))
            .await?;
        match self.read_back(&handle).await? {
            Some(after) if after.checked == wanted => self.say(format!("{handle} is now {word}.")),
            Some(_) => Err(CommandError::NotAsAsked(format!(
                "{handle} was clicked, but is not {word}: the page undid or ignored it."
            ))),
            None => self.say(format!("Clicked {handle}. It left the page before its state could be read back.")),
        }
    }

    pub(super) async fn select(&mut self, target: &Target, options: &[String]) -> Result<()> {
        let handle = self.take(target, Need::field("select, [role=combobox], [role=listbox]")).await?;
        self.begin_effects();
        self.outcome.output = format!("Chose in {handle}; the choice was not read back.");
        // What the list sends is not known until it is chosen, and the page may send it at once.
        self.note_entered("");
        let Some(Chosen { expected, namesakes }) = self.when_ready(&handle, "selectNative", json!([options])).await?
        else {
            self.outcome.output.clear();
            return self.select_custom(&handle, options).await;
        };
        let field = self.read_back(&handle).await?;
        // A menu puts what was chosen on the page, and goes back to its blank option.
        let namesake =
            Target { text: Some(autobrowse_core::target::Words::Plain(expected.clone())), ..Target::default() };
        let is_menu = match namesakes.filter(|_| field.as_ref().is_some_and(|field| field.value.trim().is_empty())) {
            Some(before) => self.count_visible(&namesake).await? > before,
            None => false,
        };
        match &field {
            _ if is_menu => {
                self.say(format!("Chose \"{expected}\" in {handle}, which acted on it and emptied itself."))
            }
            Some(Field { value: held, .. }) if *held != expected => Err(CommandError::NotAsAsked(format!(
                "{handle} was set to \"{expected}\", but the page changed it to \"{held}\"."
            ))),
            _ => {
                self.note_entered(&field.and_then(|field| field.sent).unwrap_or_default());
                self.say(format!("Selected \"{expected}\" in {handle}."))
            }
        }
    }

    /// Several words are one option if there is such an option, and else one option each.
    async fn select_custom(&mut self, handle: &Handle, options: &[String]) -> Result<()> {
        let phrase = [options.join(" ")];
        let mut labels = Vec::new();
        match self.pick(handle, &phrase[0], &phrase).await {
            Err(CommandError::Obstacle { obstacle: Obstacle::NoOption(offered), .. })
                if options.len() > 1
                    && options.iter().all(|option| fold(&offered).contains(&format!("\"{}\"", fold(option)))) =>
            {
                for option in options {
                    labels.push(self.pick(handle, option, options).await?);
                }
            }
            picked => labels.push(picked?),
        }
        self.say(format!("Selected \"{}\" in {handle}.", labels.join("\", \"")))
    }

    /// Opens the list, clicks the option and reads the choice back. Returns the option's label. Where the list shows
    /// several as chosen, only `all_wanted` stay so.
    async fn pick(&mut self, list: &Handle, wanted: &str, all_wanted: &[String]) -> Result<String> {
        let before: List = self.when_ready(list, "beginSelect", json!([wanted])).await?;
        if !before.is_open {
            self.click_element(list, &Press::default(), "").await?;
        }
        let choice = match self.find_option(list, wanted, &before).await {
            Ok(choice) => choice,
            Err(error) => return self.close_list(list, &before, wanted).await.and(Err(error)),
        };
        let option =
            |reference| Handle { reference, brief: format!("an option of {list}"), shown: true, ..list.clone() };
        if !choice.is_chosen {
            self.click_element(
                &option(choice.reference),
                &Press::default(),
                &format!("Clicked \"{}\"; the choice was not read back.", choice.label),
            )
            .await?;
            let arguments = json!([list.reference, choice.reference, [&choice.label, wanted]]);
            if self.unless_leaving(&list.world, "showsChoice", arguments).await? == Some(false) {
                return Err(CommandError::NotAsAsked(format!(
                    "\"{}\" was clicked, but {list} does not show it as chosen.",
                    choice.label
                )));
            }
        }
        let kept: Vec<_> = all_wanted.iter().chain([&choice.label]).collect();
        for other in self
            .unless_leaving::<Vec<u32>>(&list.world, "otherChoices", json!([list.reference, kept]))
            .await?
            .unwrap_or_default()
        {
            self.click_element(&option(other), &Press::default(), "").await?;
        }
        self.close_list(list, &before, wanted).await.map(|()| choice.label)
    }

    /// The option in an open list, searched for if the list has a field for that.
    async fn find_option(&mut self, list: &Handle, wanted: &str, before: &List) -> Result<Choice> {
        let at_first = self.on::<Choice>(list, "findOption", json!([wanted])).await;
        let Err(CommandError::Obstacle { obstacle: Obstacle::NoOption(offered), .. }) = &at_first else {
            return at_first;
        };
        let field = self
            .on::<Option<u32>>(list, "searchField", json!([]))
            .await?
            .map(|reference| Handle { reference, ..list.clone() });
        match &field {
            Some(field) => drop(self.replace_text(field, wanted).await?),
            // A list that shows its options and takes no text has nothing more to come.
            None if !offered.is_empty() => return at_first,
            None => {}
        }
        self.settle().await?;
        let found = self.when_ready(list, "findOption", json!([wanted])).await;
        if found.is_err() && field.is_some_and(|field| field.reference == list.reference) {
            self.replace_text(list, &before.text).await?;
        }
        match found {
            Err(CommandError::Obstacle { obstacle: Obstacle::NoOption(offered), .. }) if offered.is_empty() => at_first,
            found => found,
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
