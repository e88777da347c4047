//! Text for code editors, rows of boxes, and fields that a calendar covers.

use autobrowse_testkit::{Site, Text};

use crate::{drafting::with_job, opened, programmed, run_exported, task};

/// An editor that takes keys through an unseen field, draws its first line only, and closes brackets as they are typed.
/// `pasted` is what it makes of a paste.
fn editor(pasted: &str) -> String {
    format!(
        "<label for=source>Query</label><textarea id=source hidden></textarea><div id=editor style='position:relative;overflow:hidden'>\
         <div style='position:relative;overflow:hidden;height:0'><textarea id=keys style=position:absolute></textarea></div><pre id=drawn></pre></div>\
         <button onclick=report(text)>Save</button><script>let text = '', isAll = false;
         const put = (more) => {{ text = (isAll ? '' : text) + more; isAll = false; drawn.textContent = text.split('\\n')[0] + ' '; }};
         put('old\\nlines');
         keys.onkeydown = (event) => isAll = event.key === 'a' ? event.ctrlKey || event.metaKey : isAll && event.key !== 'ArrowRight';
         keys.oninput = () => {{ put(keys.value.replace('(', '()')); keys.value = ''; }};
         keys.onpaste = (event) => {{ const data = event.clipboardData.getData('text/plain'); put({pasted}); return false; }};
         keys.oncopy = (event) => {{ event.clipboardData.setData('text/plain', isAll ? text : ''); return false; }};</script>"
    )
}

const CODE: &str = "f(\n  1";

#[test]
fn a_code_editor_is_listed_and_gets_exactly_the_text() {
    let (project, site, shown) = opened(&editor("data"));
    project.run_with(&["browse", "fill", &shown.ref_after("textbox \"Query\""), CODE]).exits(0);
    project.browse("click button=Save");
    assert_eq!(site.reports(), [CODE]);
}

#[test]
fn an_editor_that_indents_the_text_anew_is_a_failure() {
    let (project, _site, _) = opened(&editor("data.replace('  ', '    ')"));
    project.run_with(&["browse", "fill", "#editor", CODE]).exits(1).has("the page rewrote it");
}

#[test]
fn an_editor_that_knows_no_pasting_is_typed_into() {
    let (project, site, _) = opened(
        &(editor("data")
            + "<script>keys.onpaste = keys.oncopy = null; drawn.textContent = 'old'; \
        keys.addEventListener('input', () => drawn.textContent = text)</script>"),
    );
    project.browse("fill #editor SELECT 2;");
    project.browse("click button=Save");
    assert_eq!(site.reports(), ["SELECT 2;"]);
}

#[test]
fn an_editable_editor_is_replaced_beyond_the_lines_that_it_draws() {
    let (project, site, _) = opened(
        "<div id=code contenteditable spellcheck=false autocorrect=off>first</div><button onclick=report(text)>Save</button><script>let text = 'first\\nundrawn';
         code.oninput = () => text = code.innerText + '\\nundrawn';
         code.onpaste = (event) => { code.textContent = text = event.clipboardData.getData('text/plain'); return false; };
         code.oncopy = (event) => { event.clipboardData.setData('text/plain', text); return false; };</script>",
    );
    project.browse("fill #code new");
    project.browse("click button=Save");
    assert_eq!(site.reports(), ["new"]);
}

#[test]
fn an_exported_script_fills_a_code_editor() {
    let site = Site::with(&editor("data"));
    let steps = format!("await page.fill('label=Query', {CODE:?});\nawait page.click('button=Save');");
    run_exported(&mut programmed(&site, "Save the query.", &steps), &[]).exits(0);
    assert_eq!(site.reports(), [CODE]);
}

#[test]
fn a_trap_for_robots_is_no_editor() {
    let trap = "<div style=position:relative>Contact <textarea name=trap style='position:absolute;opacity:0'></textarea></div>";
    opened(trap).2.lacks("textbox");
}

fn boxes() -> String {
    let three = "<input maxlength=1 size=2>".repeat(3);
    format!(
        "<div id=code oninput=\"[...querySelectorAll('input')].find((box) => !box.value)?.focus()\"><span>{three}</span> - <span>{three}</span></div>\
         <button onclick=\"fetch('/verify', {{ method: 'POST', body: 'code=' + [...code.querySelectorAll('input')].map((box) => box.value).join('') }})\">Verify</button>"
    )
}

#[test]
fn a_secret_is_spread_over_a_row_of_boxes_and_none_shows_it() {
    let site = Site::with(&boxes());
    let project = with_job(&task(&site, "", "Confirm.\n\n## Inputs\n\n- Password: QZJXKW"));
    project.run("teach --task job").exits(0);
    project.browse("fill-secret #code password").lacks("\"Q\"").lacks("\"W\"");
    project.browse("click button=Verify");
    assert_eq!(site.posted("/verify", "code"), ["QZJXKW"]);
}

#[test]
fn a_code_of_another_length_than_its_boxes_is_refused() {
    opened(&boxes()).0.refused("fill #code 1234").has("it takes 6 characters");
}

#[test]
fn a_field_under_its_neighbours_calendar_is_filled() {
    let (project, site, _) = opened(
        "<div><input id=from onfocus='calendar.hidden = false' onblur='calendar.hidden = true'></div>\
         <div id=calendar hidden style='position:absolute;width:400px;height:200px;background:#fff' onclick=report('day')>1 2 3</div>\
         <p><input id=to oninput=report(value)>",
    );
    project.browse("fill #from 2027-01-03");
    project.browse("fill #to 2027-01-09");
    assert_eq!(site.reports(), ["2027-01-09"]);
}
