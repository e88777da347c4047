//! The tree as the words that a person sees.

use serde::{Deserialize, Serialize};

use super::{Control, Kind, Node, Row, Strike, Tree};
use crate::text::{mentions, one_line};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Words {
    pub title: String,
    /// Line by line, with ` | ` between cells. Typing a text does not make a page show it.
    pub text: String,
    /// The names, values and options of controls, and the descriptions of pictures.
    pub of_controls: String,
}

/// Whether the page's text has these as whole words, in any case and across line and cell breaks.
pub fn shows(text: &str, words: &str) -> bool {
    mentions(&text.replace(" | ", " "), &words.replace(" | ", " "))
}

impl Tree {
    /// What lies behind a modal dialog counts: it does not become new when the dialog closes.
    pub fn words(&self) -> Words {
        let mut of_controls = String::new();
        let text = lines_of(&self.nodes, &mut of_controls).join("\n");
        Words { text, of_controls, ..Words::default() }
    }
}

fn lines_of(nodes: &[Node], of_controls: &mut String) -> Vec<String> {
    let mut lines = Vec::new();
    for node in nodes {
        match node {
            Node::Group(kind, children) => {
                if let Kind::Area(control) = kind {
                    note(control, of_controls);
                }
                lines.extend(lines_of(children, of_controls));
            }
            Node::Row(Row { cells, layout: true, .. }) => lines.extend(lines_of(cells, of_controls)),
            Node::Row(Row { cells, .. }) => {
                let cells: Vec<_> = cells.chunks(1).map(|cell| lines_of(cell, of_controls).join(" ")).collect();
                lines.extend(cells.iter().any(|cell| !cell.is_empty()).then(|| cells.join(" | ").trim().into()));
            }
            Node::Frame(frame) => {
                lines.extend(frame.content.iter().flat_map(|tree| lines_of(&tree.nodes, of_controls)));
            }
            Node::Line(spans) => {
                let mut text = String::new();
                spans.iter().for_each(|span| push_span(span, &mut text, of_controls));
                lines.extend(Some(one_line(&text)).filter(|text| !text.is_empty()));
            }
            Node::Text(text) if !text.is_empty() => lines.push(text.clone()),
            _ => {}
        }
    }
    lines
}

fn push_span(span: &Node, text: &mut String, of_controls: &mut String) {
    match span {
        Node::Text(own) => *text += own,
        Node::Styled(styled) if styled.struck != Some(Strike::Replaced) => *text += &styled.text,
        Node::Control(control) => {
            *text += if control.shows { &control.name } else { "" };
            note(control, of_controls);
        }
        Node::Image { alt, .. } => of_controls.extend([alt, "\n"]),
        _ => {}
    }
}

fn note(control: &Control, of_controls: &mut String) {
    let name = Some(&control.name).filter(|name| !control.shows && !name.is_empty());
    let texts = name.into_iter().chain(&control.value).chain(control.options.iter().flatten());
    of_controls.extend(texts.flat_map(|text| [text, "\n"]));
}
