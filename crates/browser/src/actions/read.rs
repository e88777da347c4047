//! Commands that only look: snapshots, screenshots and properties.

use std::path::Path;

use autobrowse_core::{
    command::{Property, View},
    page::Tree,
    target::Target,
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::pointer::Spot;
use crate::{
    error::{CommandError, Obstacle, Result},
    observe::Reading,
    resolve::{Handle, Need},
    session::Session,
    still::Stillness,
};

#[derive(Deserialize)]
struct Content {
    tree: Tree,
    metadata: Value,
}

impl Session {
    pub(super) async fn snapshot(&mut self, view: &View) -> Result<()> {
        let mut from_line = view.from_line;
        let is_capped = !view.full && view.filter.is_none() && from_line.is_none();
        let reading = if is_capped { Reading::ForView } else { Reading::Lines };
        let page = match &view.target {
            None => self.look(reading).await?.0.clone(),
            Some(target) => {
                let handle = self.resolve(target, Need::default()).await?;
                require_shown(&handle)?;
                let part = self.read_page(&handle.world, Some(handle.reference), reading).await?;
                match &part.lines[..] {
                    // A heading stands for the section that it begins.
                    [heading] if heading.heading.is_some() => {
                        let whole = self.look(reading).await?.0.clone();
                        from_line = whole
                            .in_front()
                            .lines
                            .iter()
                            .position(|line| line.text == heading.text)
                            .map(|index| index + 1);
                        whole
                    }
                    _ => {
                        self.outcome.words.clone_from(&part.words);
                        part
                    }
                }
            }
        };
        self.say(match (&view.filter, from_line) {
            (Some(filter), _) => page.filtered(filter, view.full),
            (None, Some(line)) => page.starting_at(line),
            (None, None) if view.full => page.whole(),
            (None, None) => page.view(),
        })
    }

    pub(super) async fn screenshot(&mut self, name: Option<&str>) -> Result<()> {
        let folder = self.options.screenshots.clone();
        let unused = || {
            (1..)
                .map(|number| folder.join(format!("screenshot-{number}.png")))
                .find(|path| !path.exists())
                .unwrap_or_default()
        };
        let path = match name.map(Path::new) {
            Some(name) if self.options.is_guarded => {
                name.file_name().map_or_else(unused, |file| folder.join(file).with_extension("png"))
            }
            Some(name) => folder.join(name),
            None => unused(),
        };
        self.capture(path.clone()).await?.await?;
        self.outcome.screenshot = Some(path.clone());
        self.say(format!("Saved {}.", path.display()))
    }

    pub(super) async fn get(&mut self, property: Property, target: Option<&Target>) -> Result<()> {
        let need = match property {
            Property::Text | Property::Box => Need::default(),
            Property::Checked | Property::Value => {
                Need { may_be_hidden: true, ..Need::field("input, select, textarea, [aria-checked]") }
            }
            _ => Need::HIDDEN_TOO,
        };
        let handle = match target {
            Some(target) if property == Property::Visible && self.is_absent(target).await? => return self.say("false"),
            Some(target) => Some(self.resolve(target, need).await?),
            None => None,
        };
        if let Some(handle) = handle.as_ref().filter(|_| self.options.records) {
            self.describe(handle).await?;
        }
        let world = match &handle {
            Some(handle) => handle.world.clone(),
            None => self.top().await?,
        };
        let reference = handle.as_ref().map(|handle| handle.reference);
        let output = match (property, &handle) {
            (Property::Url, _) => self.url(),
            (Property::Text, Some(handle)) => self.settled_text_of(handle).await?,
            (Property::Text, None) => self.read_text(&world, None).await?,
            (Property::Box, Some(handle)) => self.bounds(handle).await?,
            (Property::Markdown, _) => {
                self.discover_closed_roots(&world).await;
                let content = self.page(&world, "mainContent", json!([reference])).await?;
                self.markdown(content)
            }
            _ => {
                let read = self.page(&world, "property", json!([reference, property.word()])).await;
                read.map_err(|error| error.about(&handle.as_ref().map_or("the page", |handle| &handle.brief)))?
            }
        };
        self.say(output)
    }

    async fn settled_text_of(&mut self, handle: &Handle) -> Result<String> {
        let mut stillness = Stillness::new();
        loop {
            stillness.look(self).await?;
            let text = self.text_of(handle).await?;
            if stillness.accepts(&text)? {
                return Ok(text);
            }
        }
    }

    async fn text_of(&mut self, handle: &Handle) -> Result<String> {
        if let Some(value) = self.on(handle, "textInPlaceOf", json!([])).await? {
            return Ok(value);
        }
        require_shown(handle)?;
        self.read_text(&handle.world, Some(handle.reference)).await
    }

    async fn is_absent(&mut self, target: &Target) -> Result<bool> {
        if self.count(target).await?.0 == 0 {
            self.discover().await;
        }
        Ok(self.count(target).await?.0 == 0)
    }

    async fn discover_closed_roots(&mut self, world: &crate::world::World) {
        if self.seen.as_ref().is_none_or(|seen| seen.document != world.context.unique) {
            self.discover().await;
        }
    }

    /// The element's box in the coordinates that `mouse` takes.
    async fn bounds(&mut self, handle: &Handle) -> Result<String> {
        let (corner, size): (Spot, Spot) = self.on(handle, "boxOf", json!([])).await?;
        let Spot { x, y } = self.in_tab(&handle.world, corner, false).await?;
        let tidy = |number: f64| (number * 10.0).round() / 10.0;
        let centre = [tidy(x + size.x / 2.0), tidy(y + size.y / 2.0)];
        Ok(json!({ "x": tidy(x), "y": tidy(y), "width": tidy(size.x), "height": tidy(size.y), "center": centre })
            .to_string())
    }

    fn markdown(&mut self, Content { tree, mut metadata }: Content) -> String {
        let secrets = self.secrets();
        let markdown = tree.markdown(&|text| secrets.redact(text));
        metadata["time"] = chrono::Utc::now().to_rfc3339_opts(chrono::SecondsFormat::Secs, true).into();
        metadata["word_count"] =
            markdown.split_whitespace().filter(|word| word.contains(char::is_alphanumeric)).count().into();
        self.outcome.data = Some(metadata);
        markdown
    }
}

fn require_shown(handle: &Handle) -> Result<()> {
    let hidden = || CommandError::Obstacle { subject: handle.to_string(), obstacle: Obstacle::Hidden(String::new()) };
    handle.shown.then_some(()).ok_or_else(hidden)
}
