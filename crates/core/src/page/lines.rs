//! The tree as the lines of a snapshot.

use std::{fmt::Write, ops::Range};

use super::{Control, Kind, Node, Row, Tree};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Line {
    pub text: String,
    /// The ref of each control, and where the text prints it.
    pub refs: Vec<(u32, Range<usize>)>,
    /// The rank of the heading that it begins.
    pub heading: Option<usize>,
    pub is_row: bool,
    pub is_on_screen: bool,
    /// A modal dialog hides it.
    pub is_behind: bool,
}

impl Line {
    pub fn plain(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// The text for a reader who cannot use its refs.
    pub fn without_refs(&self) -> String {
        let mut text = self.text.clone();
        self.refs.iter().rev().for_each(|(_, place)| text.replace_range(place.clone(), ""));
        text
    }

    /// Rewrites the text between the refs, and returns whether it changed.
    pub fn rewrite(&mut self, change: impl Fn(&str) -> String) -> bool {
        if change(&self.text) == self.text {
            return false;
        }
        let (text, mut from) = (std::mem::take(&mut self.text), 0);
        for (reference, place) in std::mem::take(&mut self.refs) {
            self.text += &change(&text[from..place.start]);
            self.push_ref(reference);
            from = place.end;
        }
        self.text += &change(&text[from..]);
        true
    }

    fn push_ref(&mut self, reference: u32) {
        let start = self.text.len();
        write!(self.text, " @e{reference}").ok();
        self.refs.push((reference, start..self.text.len()));
    }

    fn space(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with(' ') {
            self.text.push(' ');
        }
    }

    fn append(&mut self, other: Self) {
        let shift = self.text.len();
        self.text += &other.text;
        self.refs
            .extend(other.refs.into_iter().map(|(number, place)| (number, place.start + shift..place.end + shift)));
    }

    fn trim_end(&mut self) {
        self.text.truncate(self.text.trim_end_matches(' ').len());
    }

    fn push_control(&mut self, control: &Control) {
        self.text += &control.role;
        if !control.name.is_empty() {
            self.text.extend([" \"", &control.name, "\""]);
        }
        self.push_ref(control.reference);
        let text = &mut self.text;
        text.extend(control.kind.iter().flat_map(|kind| [" type=", kind]));
        if let Some(value) = &control.value {
            let rest = control.length.map(|length| format!("… ({length} characters)")).unwrap_or_default();
            write!(text, " = {}", serde_json::Value::from(format!("{value}{rest}"))).ok();
        }
        text.extend(control.range.iter().flat_map(|(least, most)| [" range ", least, "..", most]));
        text.extend(control.states.iter().flat_map(|state| [" ", state]));
        text.extend(control.scrolled.map(|share| format!(" scrolled {share}%")));
        text.extend(control.options.iter().map(|options| format!(" options: {}", options.join(" / "))));
        text.extend((control.more_options > 0).then(|| format!(" / … {} more", control.more_options)));
    }

    /// A mark has a space on each side, which punctuation next to it does without.
    fn push_spans(&mut self, spans: &[Node]) {
        let (mut follows_mark, mut is_struck) = (false, false);
        for span in spans {
            let (text, struck) = match span {
                Node::Styled(styled) if styled.muted => continue,
                Node::Styled(styled) => (styled.text.as_str(), styled.struck.is_some()),
                Node::Text(text) => (text.as_str(), is_struck && text == " "),
                _ => ("", false),
            };
            if is_struck && !struck {
                self.close_strike();
            }
            if (follows_mark && !text.starts_with(['”', '’', ')', ']', '"', '\'', '.', ',', ';', ':', '!', '?']))
                || text.starts_with(' ')
                || (text.is_empty() && !self.text.ends_with(['“', '‘', '(', '[', '"', '\'']))
            {
                self.space();
            }
            if struck && !is_struck {
                self.text += "~~";
            }
            (follows_mark, is_struck) = (text.is_empty(), struck);
            match span {
                Node::Control(control) => self.push_control(control),
                Node::Image { alt, .. } => self.text.extend(["img \"", alt, "\""]),
                _ => self.text += text.trim_start_matches(' '),
            }
        }
        if is_struck {
            self.close_strike();
        }
        self.trim_end();
    }

    fn close_strike(&mut self) {
        let had_space = self.text.ends_with(' ');
        self.trim_end();
        self.text += if had_space { "~~ " } else { "~~" };
    }
}

impl Tree {
    pub fn lines(&self) -> Vec<Line> {
        let mut printer = Printer { lines: Vec::new(), tree: self, leaves: 0, is_on_screen: true, is_behind: false };
        printer.nodes(&self.nodes);
        printer.lines
    }
}

struct Printer<'a> {
    lines: Vec<Line>,
    tree: &'a Tree,
    /// How many of the tree's lines, data rows and frames there have been.
    leaves: usize,
    /// Whether the tree's frame is.
    is_on_screen: bool,
    is_behind: bool,
}

impl<'a> Printer<'a> {
    fn nodes(&mut self, nodes: &'a [Node]) {
        nodes.iter().for_each(|node| self.node(node));
    }

    fn node(&mut self, node: &'a Node) {
        match node {
            Node::Group(kind, children) => self.group(kind, children),
            Node::Row(Row { cells, layout: true, .. }) => self.nodes(cells),
            Node::Row(row) => {
                let line = self.row(row);
                self.leaf(line);
            }
            Node::Frame(frame) => match &frame.content {
                Some(tree) => {
                    let mut inner = Printer { is_on_screen: self.next_is_on_screen(), ..self.inner(tree) };
                    inner.nodes(&tree.nodes);
                    self.lines.append(&mut inner.lines);
                }
                None => self.leaf(Line::plain("[a frame here is still loading or does not respond]")),
            },
            // An empty or merged cell.
            Node::Above() => {}
            Node::Text(text) if text.is_empty() => {}
            Node::Text(text) => self.leaf(Line::plain(text)),
            Node::Line(spans) => self.spans(spans),
            span => self.spans(std::slice::from_ref(span)),
        }
    }

    fn inner(&self, tree: &'a Tree) -> Self {
        Self { lines: Vec::new(), tree, leaves: 0, ..*self }
    }

    fn next_is_on_screen(&mut self) -> bool {
        self.leaves += 1;
        self.is_on_screen && self.tree.on_screen.as_ref().is_none_or(|leaves| leaves.contains(&(self.leaves - 1)))
    }

    fn leaf(&mut self, line: Line) {
        let is_on_screen = self.next_is_on_screen();
        if !line.text.is_empty() {
            self.lines.push(Line { is_on_screen, is_behind: self.is_behind, ..line });
        }
    }

    fn spans(&mut self, spans: &[Node]) {
        let mut line = Line::default();
        line.push_spans(spans);
        self.leaf(line);
    }

    fn row(&self, row: &'a Row) -> Line {
        let mut line = Line { is_row: row.cells.len() > 1, ..Line::default() };
        let mut has_content = false;
        for (column, cell) in row.cells.iter().enumerate() {
            if column > 0 {
                line.text += if line.text.is_empty() { "| " } else { " | " };
            }
            let start = line.text.len();
            match cell {
                Node::Text(text) => line.text += text,
                Node::Above() => line.text.push('↑'),
                _ => {
                    let mut inner = self.inner(self.tree);
                    inner.node(cell);
                    for part in inner.lines {
                        line.text.extend((line.text.len() > start).then_some(' '));
                        line.append(part);
                    }
                }
            }
            has_content |= line.text.len() > start;
        }
        line.trim_end();
        if has_content { line } else { Line::default() }
    }

    fn group(&mut self, kind: &Kind, children: &'a [Node]) {
        let (start, was_behind) = (self.lines.len(), self.is_behind);
        self.is_behind = matches!(kind, Kind::Behind) || (was_behind && !matches!(kind, Kind::Front));
        self.nodes(children);
        self.is_behind = was_behind;
        let mut mark = Line::default();
        match kind {
            Kind::Heading(rank) => mark.text = "#".repeat(*rank),
            Kind::Alert => mark.text = "alert:".into(),
            Kind::Dialog => mark.text = "dialog:".into(),
            Kind::AlertDialog => mark.text = "alertdialog:".into(),
            Kind::Area(control) => mark.push_control(control),
            _ => return,
        }
        match self.lines.get_mut(start) {
            Some(first) => {
                let unmarked =
                    Line { text: std::mem::take(&mut first.text), refs: std::mem::take(&mut first.refs), ..*first };
                mark.text.push(' ');
                mark.append(unmarked);
                let heading = if let Kind::Heading(rank) = kind { Some(*rank) } else { first.heading };
                *first = Line { text: mark.text, refs: mark.refs, heading, ..*first };
            }
            None if !mark.refs.is_empty() => self.lines.push(Line { is_behind: was_behind, ..mark }),
            None => {}
        }
    }
}
