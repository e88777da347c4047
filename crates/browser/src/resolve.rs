//! Turns a target into the one element that it names.

use std::time::Duration;

use autobrowse_core::{element::Element, policy::Harmless, target::Target};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::{
    error::{CommandError, Obstacle, Result},
    session::Session,
    watch::gate::Cause,
    world::World,
};

/// How long a missing or unready target is waited for on a quiet page, and on one that is waiting for its server.
const PATIENCE: Duration = Duration::from_millis(1500);
const PATIENCE_WHILE_BUSY: Duration = Duration::from_secs(10);
const FRAME_LIMIT: Duration = Duration::from_secs(3);

/// An element that was found.
#[derive(Clone, Debug)]
pub(crate) struct Handle {
    pub world: World,
    pub reference: u32,
    /// Role, name and ref, for messages.
    pub brief: String,
    pub shown: bool,
}

impl std::fmt::Display for Handle {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.brief)
    }
}

#[derive(Deserialize)]
struct Located {
    count: usize,
    listed: Vec<Listed>,
}

#[derive(Deserialize)]
struct Listed {
    #[serde(rename = "ref")]
    reference: u32,
    shown: bool,
    brief: String,
}

/// Spaces out the attempts of one readiness check. Nothing that was sent is ever attempted again.
pub(crate) struct Patience {
    started: Instant,
    limit: Duration,
    pause: Duration,
}

impl Patience {
    pub fn new() -> Self {
        Self::at_least(PATIENCE)
    }

    pub fn at_least(limit: Duration) -> Self {
        Self { started: Instant::now(), limit, pause: Duration::from_millis(5) }
    }

    pub async fn pause(&mut self) {
        tokio::time::sleep(self.pause).await;
        self.pause = (self.pause * 2).min(Duration::from_millis(50));
    }

    /// Pauses, and returns whether another attempt is worth making.
    pub async fn lasts(&mut self, session: &Session) -> bool {
        let limit = if session.is_busy() { PATIENCE_WHILE_BUSY } else { self.limit };
        let lasts = self.started.elapsed() < limit;
        if lasts {
            self.pause().await;
        }
        lasts
    }
}

impl Session {
    /// Calls a function in every frame. A frame that is gone or stuck gives nothing.
    pub(crate) async fn in_frames<T: serde::de::DeserializeOwned>(
        &mut self,
        function: &str,
        arguments: Value,
    ) -> Result<Vec<(World, T)>> {
        let mut results = Vec::new();
        let worlds = match self.worlds().await {
            Err(CommandError::PageChanged) => Vec::new(),
            other => other?,
        };
        for (index, world) in worlds.into_iter().enumerate() {
            let limit = if index == 0 { Duration::MAX } else { FRAME_LIMIT };
            match tokio::time::timeout(limit, self.page(&world, function, arguments.clone())).await {
                Ok(Err(CommandError::PageChanged)) | Err(_) => {}
                Ok(result) => results.push((world, result?)),
            }
        }
        Ok(results)
    }

    /// What the target matches now, and how many: those that are shown, or else all.
    pub(crate) async fn matches(&mut self, target: &Target) -> Result<(Vec<Handle>, usize)> {
        let mut located: Vec<(World, Located)> = match *target {
            Target::Ref(reference) => {
                let world = self.world_of_ref(reference).await?;
                let found = self.page(&world, "locate", json!([target])).await;
                found.map(|found| vec![(world, found)])
            }
            _ => self.in_frames("locate", json!([target])).await,
        }
        .map_err(|error| error.about(target))?;
        let has_shown = |(_, found): &(World, Located)| found.listed.iter().any(|listed| listed.shown);
        if located.iter().any(has_shown) {
            located.retain(has_shown);
        }
        let count = located.iter().map(|(_, found)| found.count).sum();
        let handles = located.into_iter().flat_map(|(world, found)| {
            found.listed.into_iter().map(move |Listed { reference, shown, brief }| Handle {
                world: world.clone(),
                reference,
                brief,
                shown,
            })
        });
        Ok((handles.collect(), count))
    }

    async fn world_of_ref(&mut self, reference: u32) -> Result<World> {
        let target = Target::Ref(reference).to_string();
        if let Some(world) = self.worlds().await?.into_iter().find(|world| self.documents.owns(world, reference)) {
            return Ok(world);
        }
        let state = self.watch.state();
        let elsewhere = state
            .frames
            .all()
            .find(|frame| World::of(frame).is_some_and(|world| self.documents.owns(&world, reference)));
        Err(match elsewhere {
            Some(frame) => {
                CommandError::NotFound { target, hint: format!("It is in tab {0}: `tab switch {0}` first.", frame.tab) }
            }
            None if self.documents.was_given(reference) => {
                CommandError::Obstacle { subject: target, obstacle: Obstacle::Stale(String::new()) }
            }
            None => CommandError::NotFound { target, hint: "No output gave that ref: take a `snapshot`.".into() },
        })
    }

    /// Waits briefly for the one element that the target names.
    pub(crate) async fn resolve(&mut self, target: &Target) -> Result<Handle> {
        self.resolve_as(target, true).await
    }

    /// Like [`Self::resolve`]; without `waits_until_shown`, a hidden element is returned at once.
    pub(crate) async fn resolve_as(&mut self, target: &Target, waits_until_shown: bool) -> Result<Handle> {
        let mut patience = Patience::new();
        let mut has_walked = false;
        loop {
            let (mut handles, count) = self.matches(target).await?;
            let is_settled = handles.first().is_some_and(|first| first.shown || !waits_until_shown);
            if !is_settled && !std::mem::replace(&mut has_walked, true) {
                self.discover().await;
            } else if is_settled || !patience.lasts(self).await {
                return match count {
                    0 => Err(self.not_found(target).await),
                    1 => Ok(handles.remove(0)),
                    _ => {
                        let listed = handles
                            .iter()
                            .take(8)
                            .map(|handle| format!("  {handle}{}", if handle.shown { "" } else { " (hidden)" }));
                        Err(CommandError::Ambiguous {
                            target: target.to_string(),
                            count,
                            listed: listed.collect::<Vec<_>>().join("\n"),
                        })
                    }
                };
            }
        }
    }

    /// Walks the page, which is what brings closed shadow roots and listeners to light.
    pub(crate) async fn discover(&mut self) {
        if let Ok(top) = self.top().await {
            self.read_page(&top, None).await.ok();
        }
    }

    async fn not_found(&mut self, target: &Target) -> CommandError {
        let near: Vec<(World, Vec<String>)> = match target {
            Target::Role { name, .. } | Target::Label(name) | Target::Text(name) => {
                self.in_frames("nearMisses", json!([name])).await.unwrap_or_default()
            }
            _ => Vec::new(),
        };
        let near: Vec<_> = near.into_iter().flat_map(|(_, briefs)| briefs).take(5).collect();
        let hint = if near.is_empty() {
            "Take a `snapshot` to see what is there.".into()
        } else {
            format!("Similar: {}.", near.join(", "))
        };
        CommandError::NotFound { target: target.to_string(), hint }
    }

    /// Calls a function on an element, again while it reports an obstacle that may pass.
    pub(crate) async fn when_ready<T: serde::de::DeserializeOwned>(
        &mut self,
        handle: &Handle,
        function: &str,
        more: Value,
    ) -> Result<T> {
        let mut patience = Patience::new();
        loop {
            match self.on(handle, function, more.clone()).await {
                Err(CommandError::Obstacle { obstacle, .. })
                    if handle.shown && obstacle.may_pass() && patience.lasts(self).await => {}
                other => return other,
            }
        }
    }

    /// Calls a function whose first argument is the element's ref.
    pub(crate) async fn on<T: serde::de::DeserializeOwned>(
        &mut self,
        handle: &Handle,
        function: &str,
        more: Value,
    ) -> Result<T> {
        let arguments = [json!(handle.reference)].into_iter().chain(more.as_array().into_iter().flatten().cloned());
        self.page(&handle.world, function, arguments.collect()).await.map_err(|error| error.about(handle))
    }

    /// The field that an element stands for: itself, its label's, or the only one inside it.
    pub(crate) async fn field_of(&mut self, handle: Handle, selector: &str) -> Result<Handle> {
        match self.on(&handle, "fieldRef", json!([selector])).await? {
            reference if reference == handle.reference => Ok(handle),
            reference => self.resolve_as(&Target::Ref(reference), false).await,
        }
    }

    /// Records the element that a command acts on, and settles what the requests that follow count as.
    pub(crate) async fn involve(&mut self, handle: &Handle) -> Result<Element> {
        #[derive(Deserialize)]
        struct Described {
            element: Element,
            queries: Vec<Target>,
        }
        self.acted_in = Some(handle.world.clone());
        if !self.options.is_guarded {
            return Ok(Element::default());
        }
        let Described { mut element, queries } = self.on(handle, "describe", json!([self.options.records])).await?;
        element.locators = queries.iter().map(Target::to_string).collect();
        self.cause = if element.trait_of("signin").is_some() { Cause::SignIn } else { Cause::Input };
        for harmless in self.options.harmless.clone() {
            if let Harmless::Target(target) = harmless
                && self
                    .matches(&target)
                    .await
                    .is_ok_and(|(found, _)| found.iter().any(|other| other.reference == handle.reference))
            {
                self.cause = Cause::None;
            }
        }
        self.outcome.elements.push(element.clone());
        Ok(element)
    }
}
