//! Writes a diagram as a Mermaid flowchart.

use std::fmt::{self, Formatter};

use super::{Edge, FRAME_BORDER, GROUP_FILL, INK, Node, Picture, Role, Route};

const CLASSES: [(Role, &str); 7] = [
    (Role::Agent, "agent"),
    (Role::ExposedAgent, "exposed"),
    (Role::Function, "function"),
    (Role::Flow, "flow"),
    (Role::Person, "person"),
    (Role::Marker, "place"),
    (Role::Junction, "junction"),
];

const ROUTES: [Route; 6] =
    [Route::Handoff, Route::Redirect, Route::Jump, Route::Next, Route::Aside, Route::Repeat];

/// What Mermaid 11 looks for after it has decoded the entities: TeX, an icon, a line break and its
/// own stand-ins for entities. An invisible joiner goes between the halves.
const LATE_MARKUP: [(char, &str); 5] =
    [('$', "$"), (':', "fa-"), ('\\', "n"), ('ﬂ', "°"), ('¶', "ß")];
const WORD_JOINER: &str = "#8288;";

pub(super) struct Mermaid<'p>(pub &'p Picture);

impl fmt::Display for Mermaid<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Picture { nodes, frames, edges, .. } = self.0;
        writeln!(f, "flowchart TB")?;
        group(f, "  ", self.0, None)?;
        edges.iter().try_for_each(|it| edge(f, "  ", it))?;

        for (role, class) in CLASSES {
            let all = nodes.iter().chain(frames.iter().flat_map(|frame| &frame.nodes));
            let ids: Vec<_> = all.filter(|it| it.role == role).map(|it| it.id.as_str()).collect();
            if !ids.is_empty() {
                let (fill, border) = role.colours();
                writeln!(f, "  classDef {class} fill:{fill},stroke:{border},color:{INK}")?;
                writeln!(f, "  class {} {class}", ids.join(","))?;
            }
        }
        // Mermaid numbers the links in the order that they were written.
        for route in ROUTES {
            let all = frames.iter().flat_map(|frame| &frame.edges).chain(edges).enumerate();
            let places = all.filter(|(_, it)| it.route == route).map(|(at, _)| at.to_string());
            let places = places.collect::<Vec<_>>().join(",");
            if !places.is_empty() {
                writeln!(f, "  linkStyle {places} stroke:{}", route.colour())?;
            }
        }
        Ok(())
    }
}

/// Writes what stands in this group, or outside all of them. That keeps the frames in their order.
fn group(f: &mut Formatter<'_>, indent: &str, picture: &Picture, at: Option<usize>) -> fmt::Result {
    let ((nodes, frames, groups), deeper) = (picture.contents(at), &format!("{indent}  "));
    nodes.iter().try_for_each(|it| node(f, indent, it))?;
    for frame in frames {
        writeln!(f, "{indent}subgraph {}[\"{}\"]", frame.id, frame.title.markup(" ", escape))?;
        writeln!(f, "{deeper}direction TB")?;
        frame.nodes.iter().try_for_each(|it| node(f, deeper, it))?;
        frame.edges.iter().try_for_each(|it| edge(f, deeper, it))?;
        writeln!(f, "{indent}end")?;
        writeln!(f, "{indent}style {} fill:none,stroke:{FRAME_BORDER}", frame.id)?;
    }
    for (index, inner) in groups {
        writeln!(f, "{indent}subgraph s{index}[\"{}\"]", inner.title.markup(" ", escape))?;
        group(f, deeper, picture, Some(index))?;
        writeln!(f, "{indent}end")?;
        writeln!(f, "{indent}style s{index} fill:{GROUP_FILL},stroke:{FRAME_BORDER},color:{INK}")?;
    }
    Ok(())
}

fn node(f: &mut Formatter<'_>, indent: &str, node: &Node) -> fmt::Result {
    let (open, close) = match node.role {
        Role::Agent | Role::ExposedAgent => ("(", ")"),
        Role::Function => ("[", "]"),
        Role::Flow => ("[[", "]]"),
        Role::Person | Role::Marker => ("([", "])"),
        Role::Junction => ("((", "))"),
    };
    let text = if node.label.is_empty() { " ".into() } else { node.label.markup("<br>", escape) };
    writeln!(f, "{indent}{}{open}\"{text}\"{close}", node.id)
}

fn edge(f: &mut Formatter<'_>, indent: &str, edge: &Edge) -> fmt::Result {
    let arrow = match edge.route {
        _ if edge.both_ways => "<-->",
        Route::Handoff | Route::Next => "-->",
        Route::Redirect => "==>",
        Route::Jump | Route::Aside | Route::Repeat => "-.->",
    };
    write!(f, "{indent}{} {arrow}", edge.from)?;
    if !edge.label.is_empty() {
        write!(f, "|\"{}\"|", edge.label.markup("<br>", escape))?;
    }
    writeln!(f, " {}", edge.to)
}

/// A label is read as Mermaid, Markdown, TeX and HTML in turn, so all punctuation becomes an
/// entity unless it is known to mean nothing where it stands.
fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for (at, c) in text.char_indices() {
        let (before, after) = (&text[..at], &text[at + c.len_utf8()..]);
        let plain = match c {
            // Mermaid finds this statement even inside quotes.
            ' ' => !before.ends_with("direction"),
            '_' | '-' => {
                before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric)
            }
            // After a number, these would start a list.
            '.' | ')' => !before.chars().all(|digit| digit.is_ascii_digit()),
            '(' | ',' | '\'' | '?' | '!' => true,
            _ => !c.is_ascii_punctuation(),
        };
        if LATE_MARKUP
            .iter()
            .any(|(left, right)| before.ends_with(*left) && text[at..].starts_with(right))
        {
            escaped += WORD_JOINER;
        }
        if plain {
            escaped.push(c);
        } else {
            escaped += &format!("#{};", u32::from(c));
        }
    }
    escaped
}
