//! Reads the whole page, across frames, and says how it changed.

use std::collections::HashSet;

use chromiumoxide::cdp::{
    browser_protocol::{dom::GetFrameOwnerParams, dom_debugger::GetEventListenersParams},
    js_protocol::runtime::{CallFunctionOnParams, SerializationOptions, SerializationOptionsSerialization},
};
use futures::future::join_all;
use serde::Deserialize;
use serde_json::json;

use crate::{
    cdp::text,
    error::Result,
    session::Session,
    view::{CAP, Page},
    world::{World, by_value, function_in, result_of},
};

const FRAME_MARK: char = '\u{1}';
const POINTER_EVENTS: &[&str] = &["click", "dblclick", "mousedown", "mouseup", "pointerdown", "pointerup"];
/// A frame that takes longer is reported as unreadable, so that one stuck advertisement does not hide the page.
pub(crate) const FRAME_LIMIT: std::time::Duration = std::time::Duration::from_secs(3);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Walked {
    text: String,
    on_screen: Option<HashSet<usize>>,
    title: String,
    may_have_closed_roots: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reading {
    Lines,
    /// Also which lines are on screen, since a capped view begins with those.
    ForView,
}

impl Session {
    /// The page, or the part of it under one element.
    pub(crate) async fn read_page(&mut self, world: &World, root: Option<u32>, reading: Reading) -> Result<Page> {
        let mut page = Page { document: world.context.unique.clone(), url: self.url(), ..Page::default() };
        page.title = self.read_frame(world, root, reading == Reading::ForView, &mut page).await?;
        let secrets = self.secrets();
        if secrets.iter().next().is_some() {
            let redacted: Vec<_> = page.lines.iter().map(|line| secrets.redact(line)).collect();
            self.shows_secret = redacted != page.lines;
            page.lines = redacted;
            (page.title, page.url) = (secrets.redact(&page.title), secrets.redact(&page.url));
        }
        Ok(page)
    }

    /// Appends a frame's lines, with those of its children in their places. Returns its title.
    async fn read_frame(
        &mut self,
        world: &World,
        root: Option<u32>,
        is_on_screen: bool,
        page: &mut Page,
    ) -> Result<String> {
        let has_frames = self.adopt_frames(world).await;
        self.reveal_listeners(world).await?;
        // With frames the total is not known yet, so what is on screen is always worked out.
        let arguments = json!([root, is_on_screen.then_some(if has_frames { 0 } else { CAP * 3 / 4 })]);
        let mut walked: Walked = self.page(world, "snapshot", arguments.clone()).await?;
        while walked.may_have_closed_roots && self.reveal_closed_roots(world).await? {
            self.adopt_frames(world).await;
            walked = self.page(world, "snapshot", arguments.clone()).await?;
        }
        for (index, line) in walked.text.lines().enumerate() {
            let is_on_screen = is_on_screen && walked.on_screen.as_ref().is_none_or(|lines| lines.contains(&index));
            let Some(frame) = line.strip_prefix(FRAME_MARK) else {
                page.on_screen.extend(is_on_screen.then_some(page.lines.len()));
                page.lines.push(line.into());
                continue;
            };
            let read = Box::pin(async {
                let child = self.world_of(frame).await?;
                self.read_frame(&child, None, is_on_screen, page).await
            });
            if !matches!(tokio::time::timeout(FRAME_LIMIT, read).await, Ok(Ok(_))) {
                page.lines.push("[a frame here is still loading or does not respond]".into());
            }
        }
        Ok(walked.title)
    }

    /// Tells the page script which element holds which frame. Returns whether there are any.
    pub(crate) async fn adopt_frames(&mut self, world: &World) -> bool {
        let children: Vec<_> = {
            let state = self.watch.state();
            state
                .frames
                .all()
                .filter(|frame| frame.parent.as_ref() == Some(&world.frame))
                .map(|frame| frame.id.clone())
                .collect()
        };
        let new: Vec<_> = children.iter().filter(|id| !self.documents.of(world).adopted_frames.contains(*id)).collect();
        let session = &*self;
        let adopt = |id: &String| {
            let id = id.clone();
            async move {
                let owner =
                    session.cdp().call(&world.context.session, GetFrameOwnerParams::new(id.clone())).await.ok()?;
                let element = session.node_argument(world, owner["backendNodeId"].as_i64()?).await?;
                let call = function_in(&world.context, "adoptFrame", vec![element, by_value(json!(id))]);
                session.cdp().call(&world.context.session, call).await.ok().map(|_| id)
            }
        };
        let adopted = join_all(new.into_iter().map(adopt)).await;
        self.documents.of(world).adopted_frames.extend(adopted.into_iter().flatten());
        !children.is_empty()
    }

    async fn reveal_listeners(&mut self, world: &World) -> Result<()> {
        let session = &world.context.session;
        let document = match self.documents.of(world).object.clone() {
            Some(object) => object,
            None => {
                // Given a handle from an isolated world, Chromium wraps the listeners' nodes in the wrong world,
                // which corrupts that world and can crash the tab.
                let Some(main) = self.watch.state().frames.get(&world.frame).and_then(|frame| frame.main.clone())
                else {
                    return Ok(());
                };
                let found = result_of(self.cdp().call(session, function_in(&main, "() => document", vec![]))).await?;
                self.documents.of(world).object.insert(text(&found, "objectId").into()).clone()
            }
        };
        let everywhere =
            GetEventListenersParams { depth: Some(-1), pierce: Some(true), ..GetEventListenersParams::new(document) };
        let reply = self.cdp().call(session, everywhere).await.unwrap_or_default();
        let listeners = reply["listeners"].as_array().into_iter().flatten();
        let nodes = listeners.filter(|listener| POINTER_EVENTS.contains(&text(listener, "type")));
        self.reveal(world, nodes.filter_map(|listener| listener["backendNodeId"].as_i64()).collect()).await;
        Ok(())
    }

    /// Returns whether any were found.
    async fn reveal_closed_roots(&mut self, world: &World) -> Result<bool> {
        let serialization = SerializationOptions {
            max_depth: Some(2),
            additional_parameters: Some(json!({ "maxNodeDepth": 0, "includeShadowTree": "all" })),
            ..SerializationOptions::new(SerializationOptionsSerialization::Deep)
        };
        let call = CallFunctionOnParams {
            serialization_options: Some(serialization),
            ..function_in(&world.context, "takePossibleHosts", vec![])
        };
        let hosts = result_of(self.cdp().call(&world.context.session, call)).await?;
        let roots = hosts["deepSerializedValue"]["value"].as_array().into_iter().flatten();
        let roots = roots.filter_map(|host| host["value"]["shadowRoot"]["value"]["backendNodeId"].as_i64());
        Ok(self.reveal(world, roots.collect()).await)
    }

    async fn reveal(&mut self, world: &World, mut nodes: Vec<i64>) -> bool {
        let revealed = &mut self.documents.of(world).revealed;
        nodes.retain(|node| revealed.insert(*node));
        for batch in nodes.chunks(1000) {
            let arguments = join_all(batch.iter().map(|node| self.node_argument(world, *node))).await;
            let call = function_in(&world.context, "reveal", arguments.into_iter().flatten().collect());
            self.cdp().send(&world.context.session, call);
        }
        !nodes.is_empty()
    }

    /// Reads the page anew, and returns it with the state that was seen before.
    pub(crate) async fn look(&mut self, reading: Reading) -> Result<(&Page, Option<Page>)> {
        let reading = if self.options.records { Reading::ForView } else { reading };
        let page = loop {
            let read = match self.top().await {
                Ok(top) => self.read_page(&top, None, reading).await,
                Err(error) => Err(error),
            };
            match read {
                Err(error) if error.is_gone() => self.await_next_document().await,
                other => break other?,
            }
        };
        let before = self.seen.take();
        if self.options.records
            && before.as_ref().is_none_or(|before| before.lines != page.lines || before.url != page.url)
        {
            self.outcome.page = Some(page.view());
        }
        Ok((self.seen.insert(page), before))
    }

    /// A new page's view, or the lines that differ from what was last seen.
    pub(crate) async fn changes(&mut self, shows_view_if_capped: bool) -> Result<String> {
        Ok(match self.look(Reading::ForView).await? {
            (page, Some(before)) if before.document == page.document && !(shows_view_if_capped && page.is_capped()) => {
                page.changes_since(&before)
            }
            (page, _) => page.view(),
        })
    }

    /// Whether the page may differ from what was last seen.
    pub(crate) async fn has_changed(&mut self) -> Result<bool> {
        let worlds = self.worlds().await?;
        if self.seen.as_ref().is_none_or(|seen| seen.document != worlds[0].context.unique) {
            return Ok(true);
        }
        let asked = worlds
            .iter()
            .map(|world| self.cdp().call(&world.context.session, function_in(&world.context, "hasChanged", vec![])));
        let replies = tokio::time::timeout(FRAME_LIMIT, join_all(asked)).await.unwrap_or_default();
        Ok(replies.into_iter().flatten().any(|reply| reply["result"]["value"] == true))
    }
}
