//! What controls are called where the page gives them no label, or lie in a frame.

use autobrowse_testkit::{Site, Text};

use crate::{opened, project};

#[test]
fn controls_with_handlers_in_a_same_origin_frame_keep_their_names() {
    let site = Site::with("<iframe src=/outer></iframe>");
    site.page("/outer", "<button onclick=report('pay')>Pay</button><iframe src=/inner></iframe>");
    site.page("/inner", "<div onclick=report('more')>More</div>");
    let project = project();
    project.browse(&format!("open {}", site.url("/")));
    project.browse("click button=Pay");
    project.browse("click clickable=More");
    assert_eq!(site.reports(), ["pay", "more"]);
}

#[test]
fn generated_ids_and_classes_of_style_are_no_names() {
    let (project, site, shown) = opened(
        "<style>button { width: 30px; height: 30px }</style><button class='KitButton-root css-1x9ab'></button>\
         <button class='btn quiet'></button><button class='btn'>Save</button><button role=switch class=kit-switch></button>\
         <input id=:r1:><input id=kit_select_2><button class=trash onclick=report('trash')></button>\
         <button class=KitButton-root onclick=report('edit')><svg data-testid=EditIcon width=9 height=9></svg></button>",
    );
    shown.lacks("Kit").lacks("kit").lacks("btn").lacks(":r1:");
    project.browse("click button=trash");
    project.browse("click button=EditIcon");
    assert_eq!(site.reports(), ["trash", "edit"]);
}

#[test]
fn a_dropdown_is_named_by_its_caption_and_not_by_what_it_shows() {
    let dropdown = |id: &str, shown: &str| {
        format!(
            "<div style='border:1px solid;display:grid'><div style=grid-area:1/1>{shown}</div>\
             <div style=grid-area:1/1><input role=combobox id=kit-{id} style='border:0;width:100%' oninput=report(id)></div></div>"
        )
    };
    let (project, site, _) =
        opened(&format!("<div>Dessert</div>{}{}", dropdown("1", "Pear"), dropdown("2", "Pick a snack")));
    project.browse("fill combobox=Dessert x");
    project.browse("fill combobox=\"Pick a snack\" x");
    assert_eq!(site.reports(), ["kit-1", "kit-2"]);
}

#[test]
fn a_listener_on_what_draws_nothing_makes_no_control() {
    let (.., shown) = opened(
        "<style>div { width: 20px; height: 20px }</style><div class=resizer style='cursor:ew-resize;background:#ccc'></div>\
         <div class=spacer></div><div class=swatch style=background:red></div>\
         <script>document.querySelectorAll('div').forEach((box) => box.onmousedown = report)</script>",
    );
    shown.has("clickable \"swatch\"").lacks("resizer").lacks("spacer");
}

#[test]
fn a_heading_is_found_by_the_line_that_a_snapshot_shows() {
    let (project, _site, shown) = opened("<h2><div>churn</div><a href=/help>Help</a></h2>");
    shown.has("## churn\n");
    project.browse("is visible heading=churn").has("true");
}
