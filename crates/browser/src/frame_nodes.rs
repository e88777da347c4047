//! Keeps the nodes of a frame out of the hands of the document around it.

use std::collections::HashSet;

use chromiumoxide::cdp::browser_protocol::{
    dom::{BackendNodeId, GetFrameOwnerParams, ResolveNodeParams},
    dom_debugger::GetEventListenersParams,
};
use futures::future::join_all;

use crate::{session::Session, world::World};

impl Session {
    /// A search for listeners also enters the frames of the same process. A node has one wrapper for all frames, made
    /// by the first that asks, and one made by the outer document is no `Element` to the script in its own.
    pub(crate) async fn drop_nodes_of_frames(&self, world: &World, nodes: &mut Vec<i64>) {
        if nodes.is_empty() {
            return;
        }
        let session = &world.context.session;
        let frames: Vec<_> = {
            let state = self.watch.state();
            let children = state.frames.all().filter(|frame| frame.parent.as_ref() == Some(&world.frame));
            children.filter(|frame| frame.session == *session).map(|frame| frame.id.clone()).collect()
        };
        let found = join_all(frames.into_iter().map(|frame| self.listening_in(session, frame))).await;
        let foreign: HashSet<_> = found.into_iter().flatten().flatten().collect();
        nodes.retain(|node| !foreign.contains(node));
    }

    /// The nodes with listeners in a frame, and in the frames below it.
    async fn listening_in(&self, session: &str, frame: String) -> Option<Vec<i64>> {
        let owner = self.cdp().call(session, GetFrameOwnerParams::new(frame)).await.ok()?["backendNodeId"].as_i64()?;
        let resolve = ResolveNodeParams { backend_node_id: Some(BackendNodeId::new(owner)), ..Default::default() };
        let element = self.cdp().call(session, resolve).await.ok()?["object"]["objectId"].as_str()?.to_owned();
        let below =
            GetEventListenersParams { depth: Some(-1), pierce: Some(true), ..GetEventListenersParams::new(element) };
        let reply = self.cdp().call(session, below).await.ok()?;
        Some(reply["listeners"].as_array()?.iter().filter_map(|listener| listener["backendNodeId"].as_i64()).collect())
    }
}
