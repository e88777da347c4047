//! Reads the whole page, across frames, and says how it changed.

use autobrowse_core::{
    page::{Tree, Words},
    text::clip,
};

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

/// The most of a page's text that a run's record keeps, in characters.
const MOST_KEPT: usize = 200_000;
const POINTER_EVENTS: &[&str] = &["click", "dblclick", "mousedown", "mouseup", "pointerdown", "pointerup"];
/// A frame that takes longer is reported as unreadable, so that one stuck advertisement does not hide the page.
pub(crate) const FRAME_LIMIT: std::time::Duration = std::time::Duration::from_secs(3);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Walked {
    tree: Tree,
    title: String,
    may_have_closed_roots: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reading {
    Lines,
    /// Also which lines are on screen, since a capped view begins with those.
    ForView,
    /// No controls, only what a person reads.
    Words,
}

impl Session {
    /// The page, or the part of it under one element.
    pub(crate) async fn read_page(&mut self, world: &World, root: Option<u32>, reading: Reading) -> Result<Page> {
        let Walked { tree, title, .. } = self.read_frame(world, root, reading).await?;
        let secrets = self.secrets();
        let mut page = Page {
            document: world.context.unique.clone(),
            url: secrets.redact(&self.url()),
            title: secrets.redact(&title),
            lines: tree.lines(),
            ..Page::default()
        };
        if secrets.iter().next().is_some() {
            let redacted = page.lines.iter_mut().map(|line| line.rewrite(|text| secrets.redact(text)));
            self.shows_secret = redacted.filter(|has_changed| *has_changed).count() > 0;
        }
        if self.options.records {
            let Words { text, of_controls, .. } = tree.words();
            let [text, of_controls] = [text, of_controls].map(|all| clip(&secrets.redact(&all), MOST_KEPT).into());
            page.words = Some(Words { title: page.title.clone(), text, of_controls });
        }
        Ok(page)
    }

    /// The text of the page, or of the part of it under one element, without secrets.
    pub(crate) async fn read_text(&mut self, world: &World, root: Option<u32>) -> Result<String> {
        let tree = self.read_frame(world, root, Reading::Words).await?.tree;
        Ok(self.secrets().redact(&tree.words().text))
    }

    /// A frame's tree, with those of its children in their places.
    async fn read_frame(&mut self, world: &World, root: Option<u32>, reading: Reading) -> Result<Walked> {
        let has_frames = self.adopt_frames(world).await;
        if reading != Reading::Words {
            self.reveal_listeners(world).await?;
        }
        // With frames the total is not known yet, so what is on screen is always worked out.
        let most = (reading == Reading::ForView).then_some(if has_frames { 0 } else { CAP * 3 / 4 });
        let arguments = json!([root, if reading == Reading::Words { "text" } else { "controls" }, most]);
        let mut walked: Walked = self.page(world, "pageTree", arguments.clone()).await?;
        while walked.may_have_closed_roots && self.reveal_closed_roots(world).await? {
            self.adopt_frames(world).await;
            walked = self.page(world, "pageTree", arguments.clone()).await?;
        }
        for frame in walked.tree.frames_mut() {
            let read = Box::pin(async {
                let child = self.world_of(&frame.id).await?;
                self.read_frame(&child, None, reading).await
            });
            let read = tokio::time::timeout(FRAME_LIMIT, read).await;
            frame.content = read.ok().and_then(Result::ok).map(|inner| inner.tree);
        }
        Ok(walked)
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
        self.drop_nodes_of_frames(world, &mut nodes).await;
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
        let mut page = loop {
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
        let is_known = |before: &Page| before.document == page.document && before.url == page.url && !before.is_unshown;
        page.is_unshown = page.has_modal() && !before.as_ref().is_some_and(is_known);
        if self.options.records && before.as_ref().is_none_or(|before| !before.reads_like(&page)) {
            (self.outcome.page, self.outcome.words) = (Some(page.view()), page.words.take());
        }
        Ok((self.seen.insert(page), before))
    }

    /// A new page's view, or the lines that differ from what was last seen.
    pub(crate) async fn changes(&mut self, shows_view_if_capped: bool) -> Result<String> {
        Ok(match self.look(Reading::ForView).await? {
            (page, Some(before)) if before.is_unshown && !page.has_modal() => page.view(),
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
