//! The tree as Markdown.

use super::{Kind, Node, Row, Styled, Tree};

impl Tree {
    /// `redact` gets each text before escapes could disguise a secret in it.
    pub fn markdown(&self, redact: &dyn Fn(&str) -> String) -> String {
        Writer { redact }.blocks(&self.nodes).join("\n\n")
    }
}

struct Writer<'a> {
    redact: &'a dyn Fn(&str) -> String,
}

impl Writer<'_> {
    fn blocks(&self, nodes: &[Node]) -> Vec<String> {
        nodes.iter().flat_map(|node| self.block(node)).filter(|block| !block.is_empty()).collect()
    }

    fn block(&self, node: &Node) -> Vec<String> {
        vec![match node {
            Node::Group(Kind::Heading(rank), children) => {
                format!("{} {}", "#".repeat(*rank), self.blocks(children).join(" "))
            }
            Node::Group(Kind::List, items) => self.list(items, |_| "- ".into()),
            Node::Group(Kind::Numbered, items) => self.list(items, |number| format!("{number}. ")),
            Node::Group(Kind::Quote, children) => indented(&self.blocks(children).join("\n\n"), "> ", "> "),
            Node::Group(Kind::Code, children) => self.code(children),
            Node::Group(Kind::Table, children) => return self.table(children),
            Node::Group(_, children) | Node::Row(Row { cells: children, .. }) => return self.blocks(children),
            Node::Line(spans) => self.line(spans),
            span => self.line(std::slice::from_ref(span)),
        }]
    }

    fn list(&self, items: &[Node], marker: impl Fn(usize) -> String) -> String {
        let item = |(number, item): (usize, &Node)| {
            let marker = marker(number);
            indented(&self.blocks(std::slice::from_ref(item)).join("\n"), &marker, &" ".repeat(marker.len()))
        };
        (1..).zip(items).map(item).collect::<Vec<_>>().join("\n")
    }

    fn code(&self, lines: &[Node]) -> String {
        fn verbatim(node: &Node) -> String {
            match node {
                Node::Text(text) | Node::Styled(Styled { text, .. }) => text.clone(),
                Node::Line(spans) => spans.iter().map(verbatim).collect(),
                Node::Group(_, lines) => lines.iter().map(verbatim).collect::<Vec<_>>().join("\n"),
                Node::Row(row) => row.cells.iter().map(verbatim).collect::<Vec<_>>().join("\t"),
                _ => String::new(),
            }
        }
        let text = (self.redact)(&lines.iter().map(verbatim).collect::<Vec<_>>().join("\n"));
        let fence = fence_for(&text, 3);
        format!("{fence}\n{}\n{fence}", text.trim_matches('\n'))
    }

    /// A table with no header that lays out the page is its cells, one after another.
    fn table(&self, children: &[Node]) -> Vec<String> {
        let (mut rows, mut blocks) = (Vec::new(), Vec::new());
        for child in children {
            match child {
                Node::Row(row) => rows.push(row),
                caption => blocks.extend(self.block(caption)),
            }
        }
        let has_header = rows.first().is_some_and(|row| row.header);
        if rows.is_empty() || (!has_header && rows.iter().any(|row| row.layout)) {
            return self.blocks(children);
        }
        let width = rows.iter().map(|row| row.cells.len()).max().unwrap_or(0);
        let mut grid = Vec::from_iter((!has_header).then(|| vec![String::new(); width]));
        for row in rows {
            let cell = |column: usize| match row.cells.get(column) {
                Some(Node::Above()) => grid.last().map(|above| above[column].clone()).unwrap_or_default(),
                Some(cell) => self.block(cell).join(" ").replace('\n', " ").replace('|', "\\|"),
                None => String::new(),
            };
            grid.push((0..width).map(cell).collect());
        }
        grid.insert(1, vec!["---".into(); width]);
        blocks.push(grid.iter().map(|cells| format!("| {} |", cells.join(" | "))).collect::<Vec<_>>().join("\n"));
        blocks
    }

    fn line(&self, spans: &[Node]) -> String {
        let href = |span: &Node| if let Node::Styled(styled) = span { styled.href.clone() } else { None };
        let mut line = String::new();
        for run in spans.chunk_by(|a, b| href(a) == href(b)) {
            let text: String = run.iter().map(|span| self.span(span)).collect();
            line += &match href(&run[0]) {
                Some(href) => around(&text, "[", &format!("]({})", self.address(&href))),
                None => text,
            };
        }
        let line = crate::text::one_line(&line);
        // These would begin a heading, a quote or a list.
        let number = line.len() - line.trim_start_matches(|c: char| c.is_ascii_digit()).len();
        match &line[number..] {
            rest if number > 0 && (rest.starts_with(". ") || rest.starts_with(") ")) => {
                format!("{}\\{rest}", &line[..number])
            }
            _ if line.starts_with(['#', '>']) || line.starts_with("- ") || line.starts_with("+ ") => {
                format!("\\{line}")
            }
            _ => line,
        }
    }

    fn span(&self, span: &Node) -> String {
        match span {
            Node::Text(text) => self.escaped(text),
            Node::Styled(styled) => {
                let text = if styled.code {
                    let (text, fence) = ((self.redact)(&styled.text), fence_for(&styled.text, 1));
                    let gap = if fence.len() > 1 { " " } else { "" };
                    around(&text, &format!("{fence}{gap}"), &format!("{gap}{fence}"))
                } else {
                    self.escaped(&styled.text)
                };
                let marks = [(styled.em, "*"), (styled.strong, "**"), (styled.struck.is_some(), "~~")];
                marks.iter().filter(|(is_set, _)| *is_set).fold(text, |text, (_, mark)| around(&text, mark, mark))
            }
            Node::Image { alt, src: Some(src) } => format!("![{}]({})", self.escaped(alt), self.address(src)),
            _ => String::new(),
        }
    }

    fn escaped(&self, text: &str) -> String {
        let escape = |c: char| "\\`*_[]<~".contains(c).then_some('\\').into_iter().chain([c]);
        (self.redact)(text).chars().flat_map(escape).collect()
    }

    fn address(&self, address: &str) -> String {
        (self.redact)(address).replace('(', "\\(").replace(')', "\\)").replace(' ', "%20")
    }
}

/// The marks go inside the spaces at the text's ends.
fn around(text: &str, opening: &str, closing: &str) -> String {
    match text.trim() {
        "" => text.into(),
        core => text.replacen(core, &format!("{opening}{core}{closing}"), 1),
    }
}

/// More backticks than the text has in a row.
fn fence_for(text: &str, least: usize) -> String {
    "`".repeat(text.split(|c| c != '`').map(|run| run.len() + 1).fold(least, usize::max))
}

fn indented(text: &str, first: &str, others: &str) -> String {
    let line = |(index, line)| format!("{}{line}", if index == 0 { first } else { others }).trim_end().to_owned();
    text.lines().enumerate().map(line).collect::<Vec<_>>().join("\n")
}
