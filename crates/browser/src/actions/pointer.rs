//! The mouse: clicks that are checked before and after, hovering, dragging and scrolling.

use autobrowse_core::{
    command::{Mouse, Point, Press},
    target::Target,
};
use chromiumoxide::cdp::browser_protocol::input::{
    DispatchMouseEventParams, DispatchMouseEventType as Kind, MouseButton, SetInterceptDragsParams,
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::keys::modifier_named;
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
struct Pressed {
    fate: Fate,
    /// Where the element is now, if the press made the page shift.
    point: Option<Spot>,
}

/// Which button is used, and how.
#[derive(Clone, Copy)]
struct Button {
    is_right: bool,
    modifiers: i64,
    clicks: i64,
}

const LEFT: Button = Button { is_right: false, modifiers: 0, clicks: 1 };

impl Session {
    fn mouse_event(&self, kind: Kind, at: Spot, is_held: bool, button: Button) -> Result<Reply> {
        let is_move = kind == Kind::MouseMoved;
        let used = if button.is_right { MouseButton::Right } else { MouseButton::Left };
        let event = DispatchMouseEventParams {
            button: Some(if is_held || !is_move { used } else { MouseButton::None }),
            buttons: Some(i64::from(is_held) << u8::from(button.is_right)),
            click_count: Some(if is_move { 0 } else { button.clicks }),
            modifiers: Some(button.modifiers),
            ..DispatchMouseEventParams::new(kind, at.x, at.y)
        };
        Ok(self.cdp().call(&self.tab()?.session, event))
    }

    /// A move alone waits for the next frame; the press that follows it flushes it at once.
    async fn button_down(&mut self, at: Spot, button: Button) -> Result<()> {
        self.begin_effects();
        drop(self.mouse_event(Kind::MouseMoved, at, false, button)?);
        self.delivered(self.mouse_event(Kind::MousePressed, at, true, button)?).await
    }

    async fn button_up(&mut self, at: Spot, button: Button) -> Result<()> {
        self.delivered(self.mouse_event(Kind::MouseReleased, at, false, button)?).await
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
            self.mouse_event(Kind::MouseMoved, spot, false, LEFT)?.await?;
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

    pub(super) async fn click(&mut self, target: &Target, press: &Press) -> Result<()> {
        let handle = self.take(target, Need::default()).await?;
        let verb = if press.twice {
            "Double-clicked"
        } else if press.right {
            "Right-clicked"
        } else {
            "Clicked"
        };
        self.click_element(&handle, press, &format!("{verb} {handle}.")).await
    }

    /// Clicks, sets the output as the last event goes out, and awaits the effects. A press that missed was swallowed
    /// by the page script, so only that is tried again.
    pub(super) async fn click_element(&mut self, handle: &Handle, press: &Press, output: &str) -> Result<()> {
        let bits = press
            .keys
            .iter()
            .map(|key| modifier_named(key).map(|(_, bit)| bit).ok_or_else(|| CommandError::Key(key.clone())));
        let button = Button { is_right: press.right, modifiers: bits.sum::<Result<_>>()?, clicks: 1 };
        let last = Button { clicks: 1 + i64::from(press.twice), ..button };
        let mut patience = Patience::brief();
        let spot = loop {
            let spot = self.aim(handle, "press").await?;
            self.button_down(spot, button).await?;
            match self.unless_leaving::<Pressed>(&handle.world, "afterPress", json!([])).await? {
                Some(Pressed { fate: Fate::Hit, point: Some(shifted) }) => {
                    break self.in_tab(&handle.world, shifted, false).await?;
                }
                Some(Pressed { fate: Fate::Hit, .. }) | None => break spot,
                Some(Pressed { fate: Fate::Swallowed, .. }) => self.button_up(spot, button).await?,
                Some(Pressed { fate: Fate::Unseen, .. }) => {
                    // Released elsewhere, so that whatever got the press gets no click.
                    self.button_up(Spot { x: -1.0, y: -1.0 }, button).await?;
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
        if press.twice {
            self.button_up(spot, button).await?;
            self.button_down(spot, last).await?;
        }
        self.outcome.output = output.into();
        self.button_up(spot, last).await?;
        let was_lost = self.ask_ahead(&handle.world, "clickWasLost", handle.reference);
        self.settle().await?;
        match was_lost() {
            Some(true) if !press.right => Err(CommandError::NotAsAsked(format!(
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
        self.delivered(self.mouse_event(Kind::MouseMoved, spot, false, LEFT)?).await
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
        self.button_down(start, LEFT).await?;
        let end = match (end, destination) {
            (None, Some(destination)) => {
                self.mouse_event(Kind::MouseMoved, Spot { x: start.x + 6.0, y: start.y + 6.0 }, true, LEFT)?.await?;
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
            self.mouse_event(Kind::MouseMoved, spot, true, LEFT)?.await?;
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
        self.button_up(end, LEFT).await
    }

    pub(super) async fn scroll(&mut self, target: Option<&Target>, down: bool) -> Result<()> {
        let (world, reference, subject) = match target {
            Some(target) => {
                let handle = self.take(target, Need::default()).await?;
                (handle.world.clone(), Some(handle.reference), handle.to_string())
            }
            None => (self.top().await?, None, "the page".into()),
        };
        self.await_effects();
        let share: u32 =
            self.page(&world, "scrollPane", json!([reference, down])).await.map_err(|error| error.about(&subject))?;
        self.say(format!("Scrolled {subject} to {share}%."))
    }

    pub(super) async fn mouse(&mut self, mouse: Mouse) -> Result<()> {
        let (Mouse::Click(at) | Mouse::Hover(at) | Mouse::Drag(at, _) | Mouse::Scroll { at, .. }) = mouse;
        let top = self.top().await?;
        let place = format!("{}, {}", at.0, at.1);
        let reference = self.page(&top, "refAt", json!([at.0, at.1])).await.map_err(|error| error.about(&place))?;
        let under = self.take(&Target::reference(reference), Need::HIDDEN_TOO).await?;
        let spot = Spot::from(at);
        match mouse {
            Mouse::Click(_) => {
                self.button_down(spot, LEFT).await?;
                self.outcome.output = format!("Clicked at {place}, on {under}.");
                self.button_up(spot, LEFT).await
            }
            Mouse::Hover(_) => {
                self.begin_effects();
                self.outcome.output = format!("Hovering at {place}, over {under}.");
                self.delivered(self.mouse_event(Kind::MouseMoved, spot, false, LEFT)?).await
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
