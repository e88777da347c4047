//! The mouse: clicks that are checked before and after, hovering, dragging and scrolling.

use autobrowse_core::{
    command::{Mouse, Point},
    target::Target,
};
use chromiumoxide::cdp::browser_protocol::input::{
    DispatchMouseEventParams, DispatchMouseEventType as Kind, MouseButton, SetInterceptDragsParams,
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    cdp::Reply,
    error::{CommandError, Obstacle, Result},
    patience::Patience,
    resolve::{Handle, Need},
    session::Session,
    world::World,
};

const DRAG_STEPS: u32 = 8;

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
pub(super) struct Spot {
    pub x: f64,
    pub y: f64,
}

impl From<Point> for Spot {
    fn from((x, y): Point) -> Self {
        Self { x, y }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Fate {
    Hit,
    /// It would have hit something else, and the page script kept it from the page.
    Swallowed,
    /// The element's document saw no press.
    Unseen,
}

#[derive(Deserialize)]
struct Press {
    fate: Fate,
    /// Where the element is now, if the press made the page shift.
    point: Option<Spot>,
}

impl Session {
    fn mouse_event(&self, kind: Kind, at: Spot, is_held: bool, clicks: i64) -> Result<Reply> {
        let uses_button = is_held || kind != Kind::MouseMoved;
        let event = DispatchMouseEventParams {
            button: Some(if uses_button { MouseButton::Left } else { MouseButton::None }),
            buttons: Some(is_held.into()),
            click_count: Some(clicks),
            ..DispatchMouseEventParams::new(kind, at.x, at.y)
        };
        Ok(self.cdp().call(&self.tab()?.session, event))
    }

    /// A move alone waits for the next frame; the press that follows it flushes it at once.
    async fn button_down(&mut self, at: Spot, clicks: i64) -> Result<()> {
        self.begin_effects();
        drop(self.mouse_event(Kind::MouseMoved, at, false, 0)?);
        self.delivered(self.mouse_event(Kind::MousePressed, at, true, clicks)?).await
    }

    async fn button_up(&mut self, at: Spot, clicks: i64) -> Result<()> {
        self.delivered(self.mouse_event(Kind::MouseReleased, at, false, clicks)?).await
    }

    /// Awaits an input event. A tab that the event closed never acknowledges it.
    pub(super) async fn delivered(&self, event: Reply) -> Result<()> {
        match event.await {
            Err(error) if !self.is_alive() => Err(error.into()),
            _ => Ok(()),
        }
    }

    /// A point of a frame in the tab's terms. With `must_hit`, each frame around it is scrolled clear too.
    pub(super) async fn in_tab(&mut self, world: &World, mut spot: Spot, must_hit: bool) -> Result<Spot> {
        let mut frame = world.frame.clone();
        loop {
            let parent = self.watch.state().frames.get(&frame).and_then(|frame| frame.parent.clone());
            let Some(parent) = parent else { return Ok(spot) };
            let outer = self.world_of(&parent).await?;
            self.adopt_frames(&outer).await;
            spot = self.page(&outer, "framePoint", json!([frame, spot.x, spot.y, must_hit])).await?;
            frame = parent;
        }
    }

    /// Where to point to hit the element.
    async fn aim(&mut self, handle: &Handle, purpose: &str) -> Result<Spot> {
        let spot = self.when_ready(handle, "aim", json!([purpose])).await?;
        let spot = self.in_tab(&handle.world, spot, true).await.map_err(|error| error.about(handle))?;
        let top = self.top().await?;
        if handle.world.context.session == top.context.session {
            return Ok(spot);
        }
        // Input reaches another process by what was last drawn, so a press before that could hit the outer page.
        self.page::<Value>(&top, "drawn", json!([])).await?;
        self.point_at(handle, spot).await?;
        Ok(spot)
    }

    /// Moves the pointer until the element feels it.
    async fn point_at(&mut self, handle: &Handle, spot: Spot) -> Result<()> {
        let mut patience = Patience::brief();
        loop {
            self.mouse_event(Kind::MouseMoved, spot, false, 0)?.await?;
            if self.unless_leaving(&handle.world, "isHovered", json!([handle.reference])).await?.unwrap_or(true) {
                return Ok(());
            }
            if !patience.lasts(self).await {
                return Err(CommandError::Obstacle {
                    subject: handle.to_string(),
                    obstacle: Obstacle::Moving(String::new()),
                });
            }
        }
    }

    pub(super) async fn click(&mut self, target: &Target, clicks: i64) -> Result<()> {
        let handle = self.take(target, Need::default()).await?;
        let verb = if clicks == 1 { "Clicked" } else { "Double-clicked" };
        self.click_element(&handle, clicks, &format!("{verb} {handle}.")).await
    }

    /// Clicks, sets the output as the last event goes out, and awaits the effects. A press that missed was swallowed
    /// by the page script, so only that is tried again.
    pub(super) async fn click_element(&mut self, handle: &Handle, clicks: i64, output: &str) -> Result<()> {
        let mut patience = Patience::brief();
        let spot = loop {
            let spot = self.aim(handle, "press").await?;
            self.button_down(spot, 1).await?;
            match self.unless_leaving::<Press>(&handle.world, "afterPress", json!([])).await? {
                Some(Press { fate: Fate::Hit, point: Some(shifted) }) => {
                    break self.in_tab(&handle.world, shifted, false).await?;
                }
                Some(Press { fate: Fate::Hit, .. }) | None => break spot,
                Some(Press { fate: Fate::Swallowed, .. }) => self.button_up(spot, 1).await?,
                Some(Press { fate: Fate::Unseen, .. }) => {
                    // Released elsewhere, so that whatever got the press gets no click.
                    self.button_up(Spot { x: -1.0, y: -1.0 }, 1).await?;
                    self.unless_leaving::<bool>(&handle.world, "clickWasLost", json!([])).await?;
                    return Err(CommandError::NotAsAsked(format!(
                        "the press did not reach {handle}. Look at the page, then click again."
                    )));
                }
            }
            if !patience.lasts(self).await {
                self.page::<bool>(&handle.world, "clickWasLost", json!([])).await?;
                return Err(CommandError::Obstacle {
                    subject: handle.to_string(),
                    obstacle: Obstacle::Moving(String::new()),
                });
            }
        };
        if clicks == 2 {
            self.button_up(spot, 1).await?;
            self.button_down(spot, 2).await?;
        }
        self.outcome.output = output.into();
        self.button_up(spot, clicks).await?;
        let was_lost = self.ask_ahead(&handle.world, "clickWasLost", handle.reference);
        self.settle().await?;
        match was_lost() {
            Some(true) => Err(CommandError::NotAsAsked(format!(
                "{handle} was pressed, but the page shifted and the click did not reach it. Look at the page, then click again."
            ))),
            _ => Ok(()),
        }
    }

    pub(super) async fn hover(&mut self, target: &Target) -> Result<()> {
        let handle = self.take(target, Need::default()).await?;
        let spot = self.aim(&handle, "point").await?;
        self.begin_effects();
        self.outcome.output = format!("Hovering over {handle}.");
        // A tooltip may open under the pointer, so the element need not stay hovered.
        self.delivered(self.mouse_event(Kind::MouseMoved, spot, false, 0)?).await
    }

    pub(super) async fn drag(&mut self, from: &Target, to: &Target) -> Result<()> {
        let (source, destination) = (self.take(from, Need::default()).await?, self.take(to, Need::default()).await?);
        self.aim(&destination, "point").await?;
        let start = self.aim(&source, "point").await?;
        let end = self.drop_point(&destination, &source).await?;
        self.drag_between(start, end, Some(&destination), format!("Dragged {source} to {destination}.")).await
    }

    async fn drop_point(&mut self, handle: &Handle, source: &Handle) -> Result<Option<Spot>> {
        match self
            .on::<Option<Spot>>(
                handle,
                "dropPoint",
                json!([(source.world == handle.world).then_some(source.reference)]),
            )
            .await?
        {
            Some(spot) => self.in_tab(&handle.world, spot, false).await.map(Some),
            None => Ok(None),
        }
    }

    /// Without `end`, the destination is off screen, and is scrolled to once the drag has begun.
    async fn drag_between(
        &mut self,
        start: Spot,
        end: Option<Spot>,
        destination: Option<&Handle>,
        output: String,
    ) -> Result<()> {
        let session = self.tab()?.session;
        self.watch.state().drag = None;
        self.cdp().send(&session, SetInterceptDragsParams::new(true));
        self.button_down(start, 1).await?;
        let end = match (end, destination) {
            (None, Some(destination)) => {
                self.mouse_event(Kind::MouseMoved, Spot { x: start.x + 6.0, y: start.y + 6.0 }, true, 0)?.await?;
                self.aim(destination, "point").await?
            }
            _ => end.unwrap_or(start),
        };
        for step in 1..=DRAG_STEPS + 1 {
            if self.watch.state().drag.is_some() {
                break;
            }
            let share = f64::from(step.min(DRAG_STEPS)) / f64::from(DRAG_STEPS);
            let spot = Spot { x: start.x + (end.x - start.x) * share, y: start.y + (end.y - start.y) * share };
            self.mouse_event(Kind::MouseMoved, spot, true, 0)?.await?;
        }
        self.outcome.output = output;
        // A native drag is taken over by the browser, and must be finished with drag events.
        let native = self.watch.state().drag.take();
        for kind in native.iter().flat_map(|_| ["dragEnter", "dragOver", "drop"]) {
            self.cdp()
                .call_raw(
                    &session,
                    "Input.dispatchDragEvent",
                    json!({ "type": kind, "x": end.x, "y": end.y, "data": native }),
                )
                .await?;
        }
        self.cdp().send(&session, SetInterceptDragsParams::new(false));
        self.button_up(end, 1).await
    }

    pub(super) async fn scroll(&mut self, target: Option<&Target>, down: bool) -> Result<()> {
        let (world, reference, subject) = match target {
            Some(target) => {
                let handle = self.take(target, Need::default()).await?;
                (handle.world.clone(), Some(handle.reference), handle.to_string())
            }
            None => (self.top().await?, None, "the page".into()),
        };
        self.cause = crate::watch::gate::Cause::None;
        self.begin_effects();
        let share: u32 =
            self.page(&world, "scrollPane", json!([reference, down])).await.map_err(|error| error.about(&subject))?;
        self.say(format!("Scrolled {subject} to {share}%."))
    }

    pub(super) async fn mouse(&mut self, mouse: Mouse) -> Result<()> {
        let (Mouse::Click(at) | Mouse::Hover(at) | Mouse::Drag(at, _) | Mouse::Scroll { at, .. }) = mouse;
        let top = self.top().await?;
        let place = format!("{}, {}", at.0, at.1);
        let reference = self.page(&top, "refAt", json!([at.0, at.1])).await.map_err(|error| error.about(&place))?;
        let under = self.take(&Target::Ref(reference), Need::HIDDEN_TOO).await?;
        let spot = Spot::from(at);
        match mouse {
            Mouse::Click(_) => {
                self.button_down(spot, 1).await?;
                self.outcome.output = format!("Clicked at {place}, on {under}.");
                self.button_up(spot, 1).await
            }
            Mouse::Hover(_) => {
                self.begin_effects();
                self.outcome.output = format!("Hovering at {place}, over {under}.");
                self.delivered(self.mouse_event(Kind::MouseMoved, spot, false, 0)?).await
            }
            Mouse::Drag(_, to) => {
                self.drag_between(
                    spot,
                    Some(to.into()),
                    None,
                    format!("Dragged {under} from {place} to {}, {}.", to.0, to.1),
                )
                .await
            }
            Mouse::Scroll { by: (dx, dy), .. } => {
                self.begin_effects();
                let wheel = DispatchMouseEventParams::new(Kind::MouseWheel, spot.x, spot.y);
                self.cdp()
                    .call(
                        &self.tab()?.session,
                        DispatchMouseEventParams { delta_x: Some(dx), delta_y: Some(dy), ..wheel },
                    )
                    .await?;
                self.page::<Value>(&top, "drawn", json!([])).await?;
                self.say(format!("Turned the wheel at {place}, over {under}."))
            }
        }
    }
}
