//! Lists that libraries draw, lists of chips, and lists that act as menus.

use autobrowse_testkit::{Site, Text};

use crate::{opened, programmed, run_exported};

/// A hidden native list, a box that shows its choice, and a search that remarks when it finds nothing.
const SEARCHED: &str = "<label for=fruit>Fruit</label><select id=fruit hidden><option>Apple<option>Pear</select>\
    <span><span role=combobox id=box><span role=textbox aria-readonly=true>Apple</span></span></span>\
    <div id=panel hidden><input id=query><ul id=list></ul></div><script>
    const draw = () => list.innerHTML = ['Apple', 'Pear'].filter((name) => name.includes(query.value)).map((name) => `<li role=option>${name}`).join('') || '<li role=option>Nichts gefunden';
    box.onclick = () => { panel.hidden = false; draw(); query.focus(); }; query.oninput = draw;</script>";

/// A field that holds Apple and Pear as chips, each drawn by `chip`. Its list leaves out what is chosen.
fn chips(chip: &str) -> String {
    format!(
        "<label for=field>Basket</label><div style='border:1px solid'><span id=held></span><input id=field role=combobox style=border:0></div>\
         <ul id=list hidden></ul><button onclick=report(chosen)>Save</button><script>let chosen = ['Apple', 'Pear'];
         const set = (names) => {{
           chosen = names; list.hidden = true;
           held.innerHTML = chosen.map((name) => `<span class=chip data-name=${{name}}>{chip}</span>`).join(' ');
           list.innerHTML = ['Apple', 'Pear', 'Plum'].filter((name) => !chosen.includes(name)).map((name) => `<li role=option>${{name}}`).join('');
         }};
         set(chosen); field.onclick = () => list.hidden = false; list.onclick = ({{ target }}) => set([...chosen, target.textContent]);
         held.onclick = ({{ target }}) => target.matches('i') && set(chosen.filter((name) => name !== target.parentNode.dataset.name));
         onkeyup = ({{ key }}) => key === 'Escape' && set(chosen);</script>"
    )
}

const CROSSED: &str = "${name}<i style=cursor:pointer>×</i>";
const ERASING: &str = "<script>field.onkeydown = ({ key }) => key === 'Backspace' && set(chosen.slice(0, -1))</script>";

#[test]
fn a_replaced_list_is_one_control() {
    opened(SEARCHED).2.has("combobox \"Fruit\" @e1 = \"Apple\"").lacks("@e2");
}

#[test]
fn a_remark_that_nothing_was_found_is_no_option() {
    opened(SEARCHED).0.refused("select label=Fruit Kiwi").has("Its options: \"Apple\", \"Pear\".");
}

#[test]
fn an_option_is_chosen_without_the_sign_that_indents_it() {
    let (project, site, _) =
        opened("<select id=in onchange=report(value)><option>Root<option value=7>&nbsp;&nbsp;↳ Minutes</select>");
    project.browse("select #in Minutes");
    assert_eq!(site.reports(), ["7"]);
}

#[test]
fn a_field_of_chips_holds_exactly_what_was_selected() {
    let (project, site, _) = opened(&chips(CROSSED));
    for options in ["Pear Plum", "Apple"] {
        project.browse(&format!("select label=Basket {options}"));
        project.browse("click button=Save");
    }
    assert_eq!(site.reports(), ["Pear,Plum", "Apple"]);
}

#[test]
fn chips_with_no_cross_are_erased() {
    let (project, site, _) = opened(&(chips("${name}") + ERASING));
    project.browse("select label=Basket Plum");
    project.browse("click button=Save");
    assert_eq!(site.reports(), ["Plum"]);
}

#[test]
fn a_chip_that_cannot_be_removed_is_a_failure() {
    opened(&chips("${name}")).0.refused("select label=Basket Pear Plum").has("also holds \"Apple\"");
}

#[test]
fn an_exported_script_leaves_exactly_the_selected_chips() {
    let site = Site::with(&chips(CROSSED));
    let steps = "await page.select('label=Basket', ['Pear', 'Plum']);\nawait page.click('button=Save');";
    run_exported(&mut programmed(&site, "Fill the basket.", steps), &[]).exits(0);
    assert_eq!(site.reports(), ["Pear,Plum"]);
}

#[test]
fn a_list_whose_field_lies_under_its_choice_opens_by_its_box() {
    let (project, site, _) = opened(
        "<div onclick='list.hidden = false' style='border:1px solid;position:relative'><input role=combobox aria-label=Size readonly style=border:0>\
         <span id=shown style='position:absolute;inset:0'>Small</span></div>\
         <div id=list hidden onclick='report(shown.textContent = event.target.textContent); hidden = true'><div aria-selected=true>Small</div><div aria-selected=false>Large</div></div>",
    );
    project.browse("select label=Size Large");
    assert_eq!(site.reports(), ["Large"]);
}

/// A native list that does this, and goes back to its prompt.
fn menu(effect: &str) -> String {
    format!(
        "<select id=menu onchange=\"{effect}; selectedIndex = 0\"><option value=''>Choose…<option>Archive</select><p id=note></p>"
    )
}

#[test]
fn a_list_that_resets_after_showing_the_choice_has_worked() {
    let (project, site, _) = opened(&menu("report(note.textContent = value)"));
    project.browse("select #menu Archive").has("acted on it");
    assert_eq!(site.reports(), ["Archive"]);
}

#[test]
fn a_list_that_resets_after_sending_the_choice_has_worked() {
    let (project, site, _) = opened(&menu("fetch('/act', { method: 'POST', body: 'do=' + value })"));
    site.page("/act", "");
    project.browse("select #menu Archive").has("acted on it");
    assert_eq!(site.posted("/act", "do"), ["Archive"]);
}

#[test]
fn a_list_that_resets_with_a_complaint_has_failed() {
    let (project, _site, _) = opened(&menu("note.textContent = 'Archive is not available'"));
    project.refused("select #menu Archive").has("the page changed it");
}
