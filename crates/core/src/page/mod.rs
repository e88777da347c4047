//! The page as a typed tree, in the order on screen. The page script builds it, and every view is made from it:
//! the lines of a snapshot ([`Tree::lines`]), the visible text ([`Tree::words`]) and Markdown ([`Tree::markdown`]).

mod lines;
mod markdown;
#[cfg(test)]
mod tests;
mod words;

use std::{collections::HashSet, fmt};

pub use lines::Line;
use serde::{
    Deserialize, Deserializer,
    de::{
        MapAccess, SeqAccess, Visitor,
        value::{MapAccessDeserializer, SeqAccessDeserializer},
    },
};
pub use words::{Words, shows};

/// One document, or a part of one.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Tree {
    pub nodes: Vec<Node>,
    /// Which of its lines, data rows and frames are on screen, counted in order. `None` if that was not asked.
    #[serde(default)]
    pub on_screen: Option<HashSet<usize>>,
}

/// In JSON a text is a string and a line an array, since a large page has little else.
#[derive(Clone, Debug, Deserialize)]
#[serde(remote = "Self", rename_all = "lowercase")]
pub enum Node {
    /// Outside a line, it is a line by itself.
    Text(String),
    Styled(Styled),
    Control(Box<Control>),
    Image {
        alt: String,
        src: Option<String>,
    },
    /// Texts, controls and images.
    Line(Vec<Node>),
    Row(Row),
    /// In a row: the cell above reaches down into this place.
    Above(),
    Group(Kind, Vec<Node>),
    Frame(Box<Frame>),
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Styled {
    pub text: String,
    /// It is a part of a control's name, and a snapshot shows it as that.
    pub muted: bool,
    pub struck: Option<Strike>,
    pub strong: bool,
    pub em: bool,
    pub code: bool,
    pub href: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Strike {
    Out,
    /// An amount with a live one beside it. It is no part of the page's text.
    Replaced,
}

/// A plain one comes as an array of its first four fields, which a large page has thousands of.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Control {
    pub role: String,
    pub name: String,
    #[serde(rename = "ref")]
    pub reference: u32,
    /// Its name is its visible text.
    pub shows: bool,
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub value: Option<String>,
    /// The length of a value that was cut.
    pub length: Option<usize>,
    pub range: Option<(String, String)>,
    /// Such as `checked` and `disabled`.
    pub states: Vec<String>,
    pub options: Option<Vec<String>>,
    pub more_options: usize,
    /// Of a pane: how far, in percent.
    pub scrolled: Option<i64>,
}

/// Each cell stands in its own column, also below and beside merged ones.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Row {
    pub cells: Vec<Node>,
    pub header: bool,
    /// Its cells are parts of the page rather than values, and keep their own lines.
    pub layout: bool,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Heading(usize),
    Table,
    Cell,
    List,
    Numbered,
    Item,
    Quote,
    Code,
    Alert,
    Dialog,
    AlertDialog,
    /// A region that can be clicked or dragged as a whole.
    Area(Box<Control>),
    /// The page while a modal dialog is open.
    Behind,
    /// Within that: the dialog, and what lies over it.
    Front,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Frame {
    pub id: String,
    /// `None` until it is read, and if it cannot be.
    #[serde(skip)]
    pub content: Option<Tree>,
}

impl Tree {
    /// The document's own frames, in order.
    pub fn frames_mut(&mut self) -> Vec<&mut Frame> {
        fn collect<'a>(nodes: &'a mut [Node], frames: &mut Vec<&'a mut Frame>) {
            for node in nodes {
                match node {
                    Node::Frame(frame) => frames.push(frame),
                    Node::Group(_, inner) | Node::Row(Row { cells: inner, layout: true, .. }) => collect(inner, frames),
                    _ => {}
                }
            }
        }
        let mut frames = Vec::new();
        collect(&mut self.nodes, &mut frames);
        frames
    }
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NodeVisitor)
    }
}

struct NodeVisitor;

impl<'de> Visitor<'de> for NodeVisitor {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a node of the page tree")
    }

    fn visit_str<E>(self, text: &str) -> Result<Node, E> {
        Ok(Node::Text(text.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, spans: A) -> Result<Node, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(spans)).map(Node::Line)
    }

    fn visit_map<A: MapAccess<'de>>(self, tagged: A) -> Result<Node, A::Error> {
        Node::deserialize(MapAccessDeserializer::new(tagged))
    }
}
