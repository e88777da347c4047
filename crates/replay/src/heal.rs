//! Decides which of the page's elements a certified call means. When in doubt, none.

use autobrowse_browser::Candidate;
use autobrowse_core::{
    element::Element,
    skill::KnownElement,
    text::{fold, mentions, without_numbers},
};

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
/// A control never heals into one that has gained such a word. A page that names no language is taken for English.
const GRAVE_WORDS: [(&str, &str); 5] = [
    ("en", "delete remove cancel discard clear reset pay buy publish unsubscribe reject draft back not all"),
    (
        "de",
        "löschen entfernen abbrechen stornieren verwerfen leeren zurücksetzen bezahlen zahlen kaufen zahlungspflichtig veröffentlichen abbestellen kündigen ablehnen entwurf zurück nicht alle alles",
    ),
    (
        "es",
        "eliminar borrar quitar cancelar descartar limpiar restablecer pagar comprar publicar baja rechazar borrador atrás volver no todo todos",
    ),
    (
        "fr",
        "supprimer retirer annuler abandonner effacer réinitialiser payer acheter publier désabonner refuser rejeter brouillon retour pas tout tous",
    ),
    (
        "ja",
        "削除 消去 取り消 取消 キャンセル 破棄 クリア リセット 支払 購入 公開 解除 解約 拒否 却下 下書き 戻る しない すべて 全て",
    ),
];

/// Roles that a redesign swaps for one another.
pub(crate) fn kin(role: &str) -> Vec<String> {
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

/// Paths differ in their ids from record to record.
fn comparable(name: &str, value: &str) -> String {
    let blur = |segment| if str::contains(segment, |c: char| c.is_ascii_digit()) { "*" } else { segment };
    if matches!(name, "form" | "href") { value.split('/').map(blur).collect::<Vec<_>>().join("/") } else { fold(value) }
}

/// `None` if certification did not record the trait.
fn agrees(known: &KnownElement, element: &Element, name: &str) -> Option<bool> {
    let recorded = known.traits.get(name)?;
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

fn score(known: &KnownElement, candidate: &Candidate) -> f64 {
    let traits = WEIGHTS.iter().filter(|(name, _)| agrees(known, &candidate.element, name) == Some(true));
    let position = if candidate.located.contains(&known.locators.len().saturating_sub(1)) { 0.5 } else { 0.0 };
    traits.map(|(_, weight)| weight).sum::<f64>()
        + position
        + NAME_WEIGHT * likeness(&known.name, &candidate.element.name)
}

fn has_same_markup(known: &KnownElement, element: &Element) -> bool {
    ["testid", "id", "field"].iter().any(|name| agrees(known, element, name) == Some(true))
}

/// What a submit button adds to its form says what it does.
fn submits_otherwise(known: &KnownElement, element: &Element) -> bool {
    let differs = |name: &&str| {
        known.traits.get(*name).map(|value| without_numbers(value)) != element.trait_of(name).map(without_numbers)
    };
    known.role == "button" && !known.choice && ["field", "value"].iter().any(differs)
}

fn is_other_field(known: &KnownElement, element: &Element) -> bool {
    let (known, found) = (known.traits.get("field"), element.trait_of("field"));
    known.zip(found).is_some_and(|(known, found)| without_numbers(known) != without_numbers(found))
}

fn keeps_name(known: &KnownElement, element: &Element) -> bool {
    let bare = |text: &str| fold(text).trim_end_matches([':', '*', ' ']).to_owned();
    bare(&known.name) == bare(&element.name)
}

/// Whether the name is one that another control had, or has gained a word that makes it graver.
/// In a language whose grave words are unknown, any new name of a control that writes may be graver.
fn is_named_like_another(known: &KnownElement, element: &Element, writes: bool) -> bool {
    let language = element.trait_of("language").unwrap_or("en");
    let mut words =
        GRAVE_WORDS.iter().filter(|(own, _)| ["en", language].contains(own)).flat_map(|(_, words)| words.split(' '));
    let is_unreadable = GRAVE_WORDS.iter().all(|(own, _)| *own != language) && !has_same_markup(known, element);
    known.others.iter().any(|other| fold(other) == fold(&element.name))
        || words.any(|word| mentions(&element.name, word) && !mentions(&known.name, word))
        || (writes && is_unreadable && without_numbers(&known.name) != without_numbers(&element.name))
}

/// Evidence that an element is another one, whatever it is called.
fn is_another(known: &KnownElement, element: &Element, writes: bool) -> bool {
    let differs = |name| agrees(known, element, name) == Some(false);
    let is_in_form = known.traits.contains_key("form");
    let had_a_twin = known.others.contains(&known.name);
    differs("form")
        || ((writes || had_a_twin) && submits_otherwise(known, element))
        || (had_a_twin && differs("value"))
        || known.traits.contains_key("password") != element.traits.contains_key("password")
        || (differs("section") && !has_same_markup(known, element) && (had_a_twin || (writes && !is_in_form)))
}

/// The best candidate, if it leads the next by a clear margin.
fn clear_winner<'a>(known: &KnownElement, candidates: &[&'a Candidate]) -> Option<&'a Candidate> {
    let mut scored: Vec<_> = candidates.iter().map(|candidate| (score(known, candidate), *candidate)).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (best, winner) = *scored.first()?;
    (best >= ENOUGH && scored.get(1).is_none_or(|(second, _)| best - second >= MARGIN)).then_some(winner)
}

/// Which of a target's own matches is meant. A sole match is, unless it is plainly another control.
///
/// `is_chosen`: an input or a page's data names the target, so nothing else may tell its matches apart.
pub(crate) fn among_matches<'a>(
    known: &[KnownElement],
    matches: &'a [Candidate],
    writes: bool,
    is_chosen: bool,
) -> Option<&'a Element> {
    if let [only] = matches {
        let is_ruled_out = |known: &KnownElement| is_impostor(known, &only.element, writes);
        return (known.is_empty() || !known.iter().all(is_ruled_out)).then_some(&only.element);
    }
    let of = |known: &KnownElement| {
        let meant: Vec<_> = matches.iter().filter(|other| !is_another(known, &other.element, writes)).collect();
        let is_same_link = |other: &&Candidate| !writes && agrees(known, &other.element, "href") == Some(true);
        match meant[..] {
            _ if is_chosen || meant.iter().any(|other| other.element.in_record) => None,
            [one] => Some(one),
            [first, ..] if meant.iter().all(is_same_link) => Some(first),
            _ => clear_winner(known, &meant),
        }
    };
    let mut winners = known.iter().filter_map(of);
    let first = winners.next()?;
    winners.all(|other| other.element.reference == first.element.reference).then_some(&first.element)
}

/// Whether the one element that a selector or a name matches has taken the certified one's place.
fn is_impostor(known: &KnownElement, element: &Element, writes: bool) -> bool {
    if keeps_name(known, element) {
        return known.others.contains(&known.name) && is_another(known, element, writes);
    }
    let is_graver = writes && (submits_otherwise(known, element) || is_named_like_another(known, element, writes));
    !known.name.is_empty() && known.role == element.role && (is_other_field(known, element) || is_graver)
}

/// The candidates that nothing rules out as a reworded form of the target. `is_in_row`: its row was named.
pub(crate) fn plausible<'a>(
    known: &KnownElement,
    candidates: &'a [Candidate],
    writes: bool,
    is_in_row: bool,
) -> Vec<&'a Candidate> {
    let is_fixed = known.choice && !is_in_row;
    let is_plausible = |candidate: &&Candidate| {
        let element = &candidate.element;
        kin(&known.role).contains(&element.role)
            && (is_in_row || !element.in_record)
            && !is_another(known, element, writes)
            && (keeps_name(known, element)
                || !(is_fixed || is_named_like_another(known, element, writes) || is_other_field(known, element)))
    };
    candidates.iter().filter(is_plausible).collect()
}

/// A reworded target: by its other locators, or else by similarity with a clear margin.
pub(crate) fn healed<'a>(
    known: &KnownElement,
    candidates: &'a [Candidate],
    writes: bool,
    is_in_row: bool,
) -> Option<&'a Element> {
    let plausible = plausible(known, candidates, writes, is_in_row);
    let is_located =
        |candidate: &&&Candidate| !candidate.located.is_empty() && has_same_markup(known, &candidate.element);
    let winner = match plausible.iter().filter(is_located).collect::<Vec<_>>()[..] {
        [located] => located,
        _ => clear_winner(known, &plausible)?,
    };
    let element = &winner.element;
    let submits_its_form = agrees(known, element, "form") == Some(true) && element.trait_of("type") == Some("submit");
    let is_only_submit = submits_its_form
        && plausible.iter().filter(|other| other.element.trait_of("type") == Some("submit")).count() == 1;
    let is_told_apart = has_same_markup(known, element)
        || agrees(known, element, "href") == Some(true)
        || agrees(known, element, "placeholder") == Some(true);
    // Standing in the same place is no evidence: a neighbour would, once the target is gone.
    let is_alike = likeness(&known.name, &element.name) >= 0.6 && (!writes || keeps_name(known, element));
    (is_told_apart || is_only_submit || is_alike).then_some(element)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn button(name: &str, traits: &[(&str, &str)], located: &[usize]) -> Candidate {
        let traits = traits.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
        Candidate {
            element: Element { role: "button".into(), name: name.into(), traits, ..Element::default() },
            located: located.into(),
        }
    }

    fn chosen(candidates: &[Candidate]) -> Option<String> {
        let saved = button("Save", &[("id", "save"), ("section", "Profile")], &[]).element;
        let known = KnownElement {
            role: saved.role,
            name: saved.name,
            traits: saved.traits,
            locators: vec!["#save".into()],
            others: vec!["Archive".into()],
            ..KnownElement::default()
        };
        let named: Vec<_> = candidates.iter().filter(|other| other.element.name == "Save").cloned().collect();
        let matched = among_matches(std::slice::from_ref(&known), &named, true, false);
        matched.or_else(|| healed(&known, candidates, true, false)).map(|element| element.name.clone())
    }

    #[test]
    fn a_write_heals_only_on_strong_evidence() {
        let same_id = [("id", "save"), ("section", "Profile")];
        assert_eq!(chosen(&[button("Store", &same_id, &[0])]), Some("Store".into()));
        assert_eq!(chosen(&[button("Archive", &same_id, &[0])]), None);
        assert_eq!(chosen(&[button("Delete", &same_id, &[0])]), None);
        assert_eq!(chosen(&[button("Save a copy", &[("section", "Profile")], &[])]), None);
    }

    #[test]
    fn of_two_buttons_with_one_name_the_certified_one_is_taken() {
        let twins = [button("Save", &[("section", "Billing")], &[]), button("Save", &[("id", "save")], &[])];
        let known =
            KnownElement { traits: twins[1].element.traits.clone(), name: "Save".into(), ..KnownElement::default() };
        assert_eq!(among_matches(&[known], &twins, true, false), Some(&twins[1].element));
    }
}
