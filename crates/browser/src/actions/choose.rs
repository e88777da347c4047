//! Checkboxes and lists of options, native or not.

use autobrowse_core::{
    command::Press,
    target::{Target, Words},
};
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
    /// What is clicked to open it.
    opener: u32,
}

#[derive(Deserialize)]
struct Choice {
    /// `None` if it is chosen already.
    #[serde(rename = "ref")]
    reference: Option<u32>,
    label: String,
}

#[derive(Deserialize)]
struct Chosen {
    expected: String,
    prompt: Option<Prompt>,
}

/// A native list's first option, which stands for no choice.
#[derive(Deserialize)]
struct Prompt {
    label: String,
    /// How often the page showed the chosen option's text before.
    namesakes: usize,
}

/// How a list that holds several differs from what is wanted.
#[derive(Default, Deserialize)]
struct Differences {
    missing: Vec<String>,
    surplus: Vec<String>,
    /// A click on this takes back one of the surplus.
    remover: Option<u32>,
}

/// What was asked for, and the option's own label.
type Picked = [String; 2];

fn shows_no_options(error: &CommandError) -> bool {
    matches!(error, CommandError::Obstacle { obstacle: Obstacle::NoOption(offered), .. } if offered.is_empty())
}

fn part_of(list: &Handle, reference: u32) -> Handle {
    Handle { reference, shown: true, ..list.clone() }
}

fn option_of(list: &Handle, reference: u32) -> Handle {
    Handle { brief: format!("an option of {list}"), ..part_of(list, reference) }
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
        let request_mark = self.request_mark();
        let Some(Chosen { expected, prompt }) = self.when_ready(&handle, "selectNative", json!([options])).await?
        else {
            self.outcome.output.clear();
            return self.select_custom(&handle, options).await;
        };
        let field = self.read_back(&handle).await?;
        let is_menu = match prompt.filter(|prompt| prompt.label != expected) {
            Some(prompt) if field.as_ref().is_some_and(|field| field.value == prompt.label) => {
                self.has_acted_on(&expected, &prompt, request_mark).await?
            }
            _ => false,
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

    /// Whether a list that went back to its prompt is a menu: it put the choice on the page, or the site accepted a write.
    async fn has_acted_on(&mut self, choice: &str, prompt: &Prompt, request_mark: usize) -> Result<bool> {
        let writes = self.ledger().await;
        let was_accepted = self.requests_since(request_mark).iter().any(|request| {
            request.status.is_some_and(|status| status < 400)
                && writes.0.iter().any(|write| write.url == request.url && write.method == request.method)
        });
        let namesake = Target { text: Some(Words::Plain(choice.into())), ..Target::default() };
        Ok(was_accepted || self.count_visible(&namesake).await? > prompt.namesakes)
    }

    async fn select_custom(&mut self, list: &Handle, options: &[String]) -> Result<()> {
        let before: List = self.when_ready(list, "beginSelect", json!([options])).await?;
        let picked = self.pick_exactly(list, options).await;
        self.close_list(list, &before, &options.join(" ")).await?;
        let labels: Vec<_> = picked?.into_iter().map(|[_, label]| label).collect();
        self.say(format!("Selected \"{}\" in {list}.", labels.join("\", \"")))
    }

    /// Picks the options, and takes back all others.
    async fn pick_exactly(&mut self, list: &Handle, options: &[String]) -> Result<Vec<Picked>> {
        let picked = self.pick_phrase_or_each(list, options).await?;
        let mut left = self.differences(list, &picked).await?;
        for _ in 0..left.surplus.len() {
            let Some(remover) = left.remover else { break };
            self.click_element(&option_of(list, remover), &Press::default(), "").await?;
            left = self.differences(list, &picked).await?;
        }
        if !left.surplus.is_empty() && self.erase_chips(list, left.surplus.len() + picked.len()).await? {
            for [wanted, _] in &picked {
                self.pick(list, wanted, true).await?;
            }
            left = self.differences(list, &picked).await?;
        }
        match (left.surplus.first(), left.missing.first()) {
            (Some(other), _) => Err(CommandError::NotAsAsked(format!(
                "{list} also holds \"{other}\", which could not be taken back. Look at the page, and remove it."
            ))),
            (_, Some(lost)) => {
                Err(CommandError::NotAsAsked(format!("{list} did not keep \"{lost}\". It may take only one option.")))
            }
            _ => Ok(picked),
        }
    }

    async fn differences(&mut self, list: &Handle, picked: &[Picked]) -> Result<Differences> {
        Ok(self.unless_leaving(&list.world, "differences", json!([list.reference, picked])).await?.unwrap_or_default())
    }

    /// Chips with no cross go by Backspace, from the last. Returns whether the list has a field for that.
    async fn erase_chips(&mut self, list: &Handle, count: usize) -> Result<bool> {
        let Some(field) = self.search_field(list).await? else { return Ok(false) };
        self.replace_text(&field, "").await?;
        // In some lists the first press only marks a chip.
        for _ in 0..2 * count {
            self.stroke("Backspace").await?;
            self.settle().await?;
        }
        Ok(true)
    }

    /// Several words are one option if there is such an option, and else one option each.
    async fn pick_phrase_or_each(&mut self, list: &Handle, options: &[String]) -> Result<Vec<Picked>> {
        let phrase = options.join(" ");
        if options.len() == 1 || self.on(list, "takesOne", json!([])).await? {
            return Ok(vec![self.pick(list, &phrase, true).await?]);
        }
        let mut whole = self.pick(list, &phrase, false).await;
        if whole.as_ref().is_err_and(CommandError::is_no_option) && !self.offers_each(list, options).await? {
            whole = self.pick(list, &phrase, true).await;
        }
        if !whole.as_ref().is_err_and(CommandError::is_no_option) {
            return Ok(vec![whole?]);
        }
        let mut picked = Vec::new();
        for option in options {
            picked.push(self.pick(list, option, true).await?);
        }
        Ok(picked)
    }

    async fn offers_each(&mut self, list: &Handle, options: &[String]) -> Result<bool> {
        for option in options {
            match self.on::<Choice>(list, "findOption", json!([option, false])).await {
                Err(error) if error.is_no_option() => return Ok(false),
                found => drop(found?),
            }
        }
        Ok(true)
    }

    /// Opens the list, clicks the option and reads the choice back.
    async fn pick(&mut self, list: &Handle, wanted: &str, may_search: bool) -> Result<Picked> {
        let before: List = self.when_ready(list, "listState", json!([wanted])).await?;
        if !before.is_open {
            self.click_element(&part_of(list, before.opener), &Press::default(), "").await?;
        }
        let Choice { reference, label } = match self.on(list, "findOption", json!([wanted, false])).await {
            Err(error) if may_search && error.is_no_option() => self.search(list, wanted, &before, error).await?,
            found => found?,
        };
        if let Some(reference) = reference {
            let unread = format!("Clicked \"{label}\"; the choice was not read back.");
            self.click_element(&option_of(list, reference), &Press::default(), &unread).await?;
            let arguments = json!([list.reference, reference, [&label, wanted]]);
            if self.unless_leaving(&list.world, "showsChoice", arguments).await? == Some(false) {
                return Err(CommandError::NotAsAsked(format!(
                    "\"{label}\" was clicked, but {list} does not show it as chosen."
                )));
            }
        }
        Ok([wanted.into(), label])
    }

    async fn search_field(&mut self, list: &Handle) -> Result<Option<Handle>> {
        Ok(self.on::<Option<u32>>(list, "searchField", json!([])).await?.map(|field| part_of(list, field)))
    }

    /// The option that an open list did not show `at_first`: searched for if the list has a field for that.
    async fn search(&mut self, list: &Handle, wanted: &str, before: &List, at_first: CommandError) -> Result<Choice> {
        let field = self.search_field(list).await?;
        match &field {
            Some(field) => drop(self.replace_text(field, wanted).await?),
            // A list that shows its options and takes no text has nothing more to come.
            None if !shows_no_options(&at_first) => return Err(at_first),
            None => {}
        }
        self.settle().await?;
        let found = self.when_ready(list, "findOption", json!([wanted, field.is_some()])).await;
        if let Some(field) = field.filter(|_| found.is_err()) {
            self.replace_text(&field, if field.reference == list.reference { &before.text } else { "" }).await?;
            self.settle().await?;
        }
        found.map_err(|error| if shows_no_options(&error) { at_first } else { error })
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
