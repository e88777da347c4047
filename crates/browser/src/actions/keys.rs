//! The keyboard.

use autobrowse_core::target::Target;
use chromiumoxide::{
    cdp::browser_protocol::input::{DispatchKeyEventParams, DispatchKeyEventType as Kind, InsertTextParams},
    keys::{KeyDefinition, USKEYBOARD_LAYOUT},
};
use serde_json::json;

use super::fill::{letters, mismatch};
use crate::{
    cdp::Reply,
    error::{CommandError, Result},
    resolve::{Handle, Need},
    session::Session,
};

const SHIFT: i64 = 8;
const MODIFIERS: [(&str, i64); 4] = [("Alt", 1), ("Control", 2), ("Meta", 4), ("Shift", SHIFT)];
/// Longer text is inserted in one piece, but for its last characters.
const MOST_KEYSTROKES: usize = 200;

/// A key by its name, in any case, or by a usual short form.
fn key_named(name: &str) -> Option<&'static KeyDefinition> {
    let name = match name.to_lowercase().as_str() {
        "ctrl" => "Control",
        "cmd" | "command" => "Meta",
        "option" => "Alt",
        "esc" => "Escape",
        "return" => "Enter",
        "del" => "Delete",
        "space" => " ",
        "up" => "ArrowUp",
        "down" => "ArrowDown",
        "left" => "ArrowLeft",
        "right" => "ArrowRight",
        _ => name,
    };
    let fits = |key: &&KeyDefinition| key.key == name || (name.len() > 1 && key.key.eq_ignore_ascii_case(name));
    USKEYBOARD_LAYOUT.iter().filter(fits).min_by_key(|key| key.code.starts_with("Numpad"))
}

/// A modifier key, and its bit in the protocol's events.
pub(super) fn modifier_named(name: &str) -> Option<(&'static KeyDefinition, i64)> {
    let key = key_named(name)?;
    MODIFIERS.iter().find(|(modifier, _)| *modifier == key.key).map(|(_, bit)| (key, *bit))
}

impl Session {
    fn key_event(&self, kind: Kind, key: &KeyDefinition, modifiers: i64) -> Result<Reply> {
        let character = if key.key == "Enter" { Some("\r") } else { Some(key.key).filter(|name| name.len() == 1) };
        let text = character.filter(|_| kind == Kind::KeyDown && modifiers & !SHIFT == 0);
        let text = text.map(|text| if modifiers == SHIFT { text.to_uppercase() } else { text.into() });
        let kind = if kind == Kind::KeyDown && text.is_none() { Kind::RawKeyDown } else { kind };
        // macOS leaves these to its menus, so they are named outright.
        let editing = (kind == Kind::RawKeyDown && matches!(modifiers, 2 | 4) && key.code == "KeyA")
            .then(|| vec!["selectAll".into()]);
        let event = DispatchKeyEventParams {
            modifiers: Some(modifiers),
            key: Some(text.clone().filter(|text| text != "\r").unwrap_or_else(|| key.key.into())),
            code: Some(key.code.into()),
            windows_virtual_key_code: Some(key.key_code),
            text,
            commands: editing,
            ..DispatchKeyEventParams::new(kind)
        };
        Ok(self.cdp().call(&self.tab()?.session, event))
    }

    /// Presses and releases a key, such as `Enter` or `Control+A`.
    pub(super) async fn stroke(&mut self, chord: &str) -> Result<()> {
        let (held, last) = match chord.strip_suffix('+') {
            Some(held) => (held.trim_end_matches('+'), "+"),
            None => chord.rsplit_once('+').unwrap_or(("", chord)),
        };
        let unknown = || CommandError::Key(chord.into());
        let held = held.split_terminator('+').map(|name| modifier_named(name).ok_or_else(unknown));
        let held = held.collect::<Result<Vec<_>>>()?;
        let modifiers = held.iter().fold(0, |all, (_, bit)| all | bit);
        let key = key_named(&if modifiers > 0 && last.len() == 1 { last.to_lowercase() } else { last.into() })
            .ok_or_else(unknown)?;
        self.begin_effects();
        held.iter().try_for_each(|(modifier, _)| self.key_event(Kind::KeyDown, modifier, modifiers).map(drop))?;
        drop(self.key_event(Kind::KeyDown, key, modifiers)?);
        let mut last_event = self.key_event(Kind::KeyUp, key, modifiers)?;
        for (modifier, _) in held {
            last_event = self.key_event(Kind::KeyUp, modifier, 0)?;
        }
        self.delivered(last_event).await
    }

    /// Inserts text as an input method does: between key events, since some widgets listen for nothing else.
    pub(super) async fn insert(&mut self, text: &str) -> Result<()> {
        let session = self.tab()?.session;
        let unnamed =
            |kind| DispatchKeyEventParams { key: Some("Unidentified".into()), ..DispatchKeyEventParams::new(kind) };
        self.begin_effects();
        self.cdp().send(&session, unnamed(Kind::RawKeyDown));
        let inserted = self.cdp().call(&session, InsertTextParams::new(text));
        let released = self.cdp().call(&session, unnamed(Kind::KeyUp));
        self.delivered(inserted).await?;
        self.delivered(released).await
    }

    async fn focused(&mut self) -> Result<Option<Handle>> {
        let found = self.in_frames::<Option<u32>>("focusedRef", json!([])).await?;
        match found.into_iter().find_map(|(_, reference)| reference) {
            Some(reference) => self.resolve(&Target::reference(reference), Need::HIDDEN_TOO).await.map(Some),
            None => Ok(None),
        }
    }

    pub(super) async fn press(&mut self, chord: &str) -> Result<()> {
        let focused = self.focused().await?;
        if let Some(handle) = &focused {
            self.involve(handle).await?;
        }
        self.outcome.output =
            format!("Pressed {chord}{}.", focused.map(|handle| format!(" on {handle}")).unwrap_or_default());
        self.stroke(chord).await
    }

    pub(super) async fn type_text(&mut self, text: &str) -> Result<()> {
        let handle = self.focused().await?.ok_or(CommandError::NoFocus)?;
        self.involve(&handle).await?;
        let before: Option<String> = self.on(&handle, "beginTyping", json!([])).await?;
        self.protect_password(&handle, text);
        // The field will hold more than an earlier `fill` put there.
        self.note_entered("");
        let split = text.char_indices().rev().nth(MOST_KEYSTROKES - 1).map_or(0, |(index, _)| index);
        let (bulk, mut rest) = text.split_at(split);
        if !bulk.is_empty() {
            self.insert(bulk).await?;
        }
        while !rest.is_empty() {
            let is_key = |c: char| c == ' ' || c.is_ascii_graphic();
            let length = if rest.starts_with(is_key) { 1 } else { rest.find(is_key).unwrap_or(rest.len()) };
            let (piece, after) = rest.split_at(length);
            if piece.starts_with(is_key) {
                self.stroke(piece).await?
            } else {
                self.insert(piece).await?
            }
            rest = after;
        }
        let Some(before) = before else {
            return self.say(format!("Sent the keys to {handle}, which is not a text field."));
        };
        self.outcome.output = format!("Typed into {handle}.");
        let Some(after) = self.read_back(&handle).await?.map(|field| field.value) else {
            return Ok(());
        };
        let has_arrived = after.contains(text) || (after != before && letters(&after).contains(&letters(text)));
        // Boxes for one digit each pass the focus on, and a terminal empties its field at once.
        let went_on = self.focused().await?.is_some_and(|now| now.reference != handle.reference) && after != before;
        if has_arrived || went_on || self.on(&handle, "isKeyCatcher", json!([])).await? {
            Ok(())
        } else {
            Err(mismatch(&handle, text, &after))
        }
    }
}
