//! Decides which of the page's elements a recorded step means. When in doubt, none.

use autobrowse_browser::{Candidate, Search};
use autobrowse_core::{
    element::Element,
    inputs::placeholders,
    skill::Aim,
    target::Target,
    text::{fold, mentions, one_line},
};

use crate::{Values, pattern::has_parameter};

/// How much each equal trait says about two elements being the same.
const WEIGHTS: [(&str, f64); 11] = [
    ("testid", 3.0),
    ("field", 3.0),
    ("href", 2.5),
    ("id", 2.0),
    ("form", 1.5),
    ("placeholder", 1.5),
    ("section", 1.5),
    ("value", 1.0),
    ("autocomplete", 1.0),
    ("type", 0.5),
    ("tag", 0.5),
];
const NAME_WEIGHT: f64 = 3.0;
const ENOUGH: f64 = 3.5;
const MARGIN: f64 = 1.5;
/// A control never heals into one that has gained such a word.
const GRAVE_WORDS: &[&str] = &[
    "delete",
    "remove",
    "cancel",
    "discard",
    "clear",
    "reset",
    "pay",
    "buy",
    "publish",
    "unsubscribe",
    "reject",
    "draft",
    "back",
    "not",
    "all",
];

#[derive(Debug, PartialEq)]
pub(crate) enum Found<'a> {
    One(&'a Element),
    Several(usize),
    None,
}

/// Roles that a redesign swaps for one another.
fn kin(role: &str) -> Vec<String> {
    let families: [&[&str]; 2] =
        [&["textbox", "searchbox", "combobox", "spinbutton"], &["button", "link", "clickable"]];
    families
        .into_iter()
        .find(|family| family.contains(&role))
        .unwrap_or(&[role])
        .iter()
        .map(|role| role.to_string())
        .collect()
}

/// What to ask the page for. A wide search brings every control that healing might choose.
pub(crate) fn search(aim: &Aim, values: &Values, is_wide: bool) -> Search {
    let named_by = |template: &str| placeholders(template).filter_map(|name| values.get(name)).collect::<Vec<_>>();
    let mut containing = named_by(&aim.name);
    if containing.is_empty() && !is_wide && !aim.name.contains("{{") {
        containing.push(aim.name.clone());
    }
    if let Some(row) = &aim.row {
        // With more than one text, the row is searched too.
        containing.extend(if has_parameter(row) { named_by(row) } else { vec![row.clone()] });
        containing.push(String::new());
    }
    let mut locators: Vec<Target> = aim.locators.iter().filter_map(|locator| locator.parse().ok()).collect();
    if !is_control(&aim.role) {
        locators.push(Target::Text(if has_parameter(&aim.name) { containing[0].clone() } else { aim.name.clone() }));
    }
    let roles = if !is_control(&aim.role) {
        Vec::new()
    } else if is_wide {
        kin(&aim.role)
    } else {
        vec![aim.role.clone()]
    };
    Search { roles, containing, locators }
}

fn is_control(role: &str) -> bool {
    !matches!(role, "" | "text" | "cell" | "listitem" | "img" | "heading" | "row")
}

/// Paths differ in their ids from record to record.
fn comparable(name: &str, value: &str) -> String {
    let blur = |segment| if str::contains(segment, |c: char| c.is_ascii_digit()) { "*" } else { segment };
    if matches!(name, "form" | "href") { value.split('/').map(blur).collect::<Vec<_>>().join("/") } else { fold(value) }
}

/// `None` if training did not record the trait.
fn agrees(aim: &Aim, element: &Element, name: &str) -> Option<bool> {
    let recorded = aim.traits.get(name)?;
    let is_same = |found: &str| {
        comparable(name, found) == comparable(name, recorded) || autobrowse_core::policy::path_matches(recorded, found)
    };
    Some(element.trait_of(name).is_some_and(is_same))
}

fn likeness(a: &str, b: &str) -> f64 {
    let (a, b) = (fold(a), fold(b));
    let contains = if mentions(&a, &b) || mentions(&b, &a) { 0.7 } else { 0.0 };
    strsim::sorensen_dice(&a, &b).max(contains)
}

fn score(aim: &Aim, candidate: &Candidate) -> f64 {
    let traits = WEIGHTS.iter().filter(|(name, _)| agrees(aim, &candidate.element, name) == Some(true));
    let position = if candidate.located.contains(&aim.locators.len().saturating_sub(1)) { 0.5 } else { 0.0 };
    traits.map(|(_, weight)| weight).sum::<f64>()
        + position
        + NAME_WEIGHT * likeness(&aim.name, &candidate.element.name)
}

fn has_same_markup(aim: &Aim, element: &Element) -> bool {
    ["testid", "id", "field"].iter().any(|name| agrees(aim, element, name) == Some(true))
}

/// Evidence that an element is another one, whatever it is called.
fn is_another(aim: &Aim, element: &Element, writes: bool) -> bool {
    let differs = |name| agrees(aim, element, name) == Some(false);
    // What a submit button adds to its form says what it does.
    let submits_otherwise = writes
        && ["field", "value"].iter().any(|name| aim.traits.get(*name).map(String::as_str) != element.trait_of(name));
    let is_in_form = aim.traits.contains_key("form");
    let had_a_twin = aim.others.contains(&aim.name);
    differs("form")
        || (submits_otherwise && aim.role == "button" && !aim.choice)
        || aim.traits.contains_key("password") != element.traits.contains_key("password")
        || (differs("section") && !has_same_markup(aim, element) && (had_a_twin || (writes && !is_in_form)))
}

fn is_in_row(aim: &Aim, values: &Values, element: &Element) -> bool {
    aim.row.as_ref().is_none_or(|row| element.row.iter().any(|cell| values.fits(row, cell)))
}

/// The best candidate, if it leads the next by a clear margin.
fn clear_winner<'a>(aim: &Aim, candidates: &[&'a Candidate]) -> Option<&'a Candidate> {
    let mut scored: Vec<_> = candidates.iter().map(|candidate| (score(aim, candidate), *candidate)).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (best, winner) = *scored.first()?;
    (best >= ENOUGH && scored.get(1).is_none_or(|(second, _)| best - second >= MARGIN)).then_some(winner)
}

/// The element that has the recorded role, name and row.
pub(crate) fn exact<'a>(aim: &Aim, values: &Values, candidates: &'a [Candidate], writes: bool) -> Found<'a> {
    let is_meant = |candidate: &&Candidate| {
        let element = &candidate.element;
        let is_named = match (aim.name.is_empty(), aim.role.is_empty()) {
            (true, true) => !candidate.located.is_empty(),
            (true, false) => element.role == aim.role && !candidate.located.is_empty(),
            _ => (element.role == aim.role || !is_control(&aim.role)) && values.fits(&aim.name, &element.name),
        };
        is_named && is_in_row(aim, values, element) && !is_another(aim, element, writes)
    };
    let mut meant: Vec<_> = candidates.iter().filter(is_meant).collect();
    let is_chosen = aim.choice || aim.row.is_some() || has_parameter(&aim.name);
    if is_chosen && meant.len() > 1 {
        // `Ann` and `ann` are two rows; the input's own case picks between them.
        let wanted = one_line(&values.fill(aim.row.as_ref().unwrap_or(&aim.name)));
        let in_same_case: Vec<_> = meant
            .iter()
            .copied()
            .filter(|candidate| candidate.element.row.contains(&wanted) || candidate.element.name == wanted)
            .collect();
        meant = if in_same_case.len() == 1 { in_same_case } else { meant };
    }
    let is_same_link = |other: &&Candidate| !writes && !is_chosen && agrees(aim, &other.element, "href") == Some(true);
    match meant[..] {
        [] => Found::None,
        [one] => Found::One(&one.element),
        [first, ..] if meant.iter().all(is_same_link) => Found::One(&first.element),
        _ if is_chosen => Found::Several(meant.len()),
        _ => clear_winner(aim, &meant).map_or(Found::Several(meant.len()), |winner| Found::One(&winner.element)),
    }
}

/// The candidates that nothing rules out as a reworded form of the target.
pub(crate) fn plausible<'a>(
    aim: &Aim,
    values: &Values,
    candidates: &'a [Candidate],
    writes: bool,
) -> Vec<&'a Candidate> {
    let is_fixed = has_parameter(&aim.name) || (aim.choice && aim.row.is_none());
    let is_plausible = |candidate: &&Candidate| {
        let element = &candidate.element;
        let keeps_name = values.fits(&aim.name, &element.name);
        let was_another = aim.others.iter().any(|other| fold(other) == fold(&element.name));
        let is_graver = GRAVE_WORDS.iter().any(|word| mentions(&element.name, word) && !mentions(&aim.name, word));
        let is_other_field = agrees(aim, element, "field") == Some(false) && element.traits.contains_key("field");
        kin(&aim.role).contains(&element.role)
            && is_in_row(aim, values, element)
            && !is_another(aim, element, writes)
            && (keeps_name || !(is_fixed || was_another || is_graver || is_other_field))
    };
    candidates.iter().filter(is_plausible).collect()
}

/// A reworded target: by its other locators, or else by similarity with a clear margin.
pub(crate) fn healed<'a>(aim: &Aim, values: &Values, candidates: &'a [Candidate], writes: bool) -> Option<&'a Element> {
    let plausible = plausible(aim, values, candidates, writes);
    let is_located =
        |candidate: &&&Candidate| !candidate.located.is_empty() && has_same_markup(aim, &candidate.element);
    let winner = match plausible.iter().filter(is_located).collect::<Vec<_>>()[..] {
        [located] => located,
        _ => clear_winner(aim, &plausible)?,
    };
    let element = &winner.element;
    let submits_its_form = agrees(aim, element, "form") == Some(true) && element.trait_of("type") == Some("submit");
    let is_only_submit = submits_its_form
        && plausible.iter().filter(|other| other.element.trait_of("type") == Some("submit")).count() == 1;
    let is_told_apart = has_same_markup(aim, element)
        || agrees(aim, element, "href") == Some(true)
        || agrees(aim, element, "placeholder") == Some(true);
    // Standing in the same place is no evidence: a neighbour would, once the target is gone.
    let is_alike = likeness(&aim.name, &element.name) >= 0.6 && (!writes || values.fits(&aim.name, &element.name));
    (is_told_apart || is_only_submit || is_alike).then_some(element)
}

#[cfg(test)]
mod tests {
    use autobrowse_core::inputs::{Inputs, Moment};

    use super::*;

    fn button(name: &str, traits: &[(&str, &str)], located: &[usize]) -> Candidate {
        let traits = traits.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
        Candidate {
            element: Element { role: "button".into(), name: name.into(), traits, ..Element::default() },
            located: located.into(),
        }
    }

    fn chosen(candidates: &[Candidate]) -> Option<&str> {
        let saved = button("Save", &[("id", "save"), ("section", "Profile")], &[]).element;
        let aim = Aim {
            role: saved.role,
            name: saved.name,
            traits: saved.traits,
            locators: vec!["#save".into()],
            others: vec!["Archive".into()],
            ..Aim::default()
        };
        let values = Values {
            inputs: Inputs::default(),
            moment: Moment { today: Default::default(), unique: String::new() },
            playground: None,
        };
        match exact(&aim, &values, candidates, true) {
            Found::One(element) => Some(&element.name),
            Found::Several(_) => None,
            Found::None => healed(&aim, &values, candidates, true).map(|element| element.name.as_str()),
        }
    }

    #[test]
    fn a_write_heals_only_on_strong_evidence() {
        let same_id = [("id", "save"), ("section", "Profile")];
        assert_eq!(chosen(&[button("Store", &same_id, &[0])]), Some("Store"));
        assert_eq!(chosen(&[button("Archive", &same_id, &[0])]), None);
        assert_eq!(chosen(&[button("Delete", &same_id, &[0])]), None);
        assert_eq!(chosen(&[button("Save a copy", &[("section", "Profile")], &[])]), None);
        assert_eq!(chosen(&[button("Save", &[("section", "Billing")], &[])]), None);
    }
}
