//! Writes a diagram in Graphviz's DOT language.

use std::fmt::{self, Formatter};

use super::{Edge, FRAME_BORDER, Frame, GROUP_FILL, INK, Label, Node, Picture, Role, Route};

pub(super) struct Dot<'p>(pub &'p Picture);

impl fmt::Display for Dot<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Picture { frames, edges, .. } = self.0;
        let font = format!("fontname=\"Helvetica\", fontcolor=\"{INK}\"");
        writeln!(f, "digraph swarm {{")?;
        writeln!(f, "  graph [{font}, fontsize=12, compound=true, nodesep=0.45, pad=0.2];")?;
        writeln!(f, "  node [{font}, fontsize=12, shape=box, margin=\"0.18,0.1\", height=0.35];")?;
        writeln!(f, "  edge [{font}, fontsize=10, arrowsize=0.8];")?;
        group(f, "  ", self.0, None)?;
        edges.iter().try_for_each(|it| edge(f, "  ", it, frames))?;
        writeln!(f, "}}")
    }
}

/// Writes what stands in this group, or outside all of them.
fn group(f: &mut Formatter<'_>, indent: &str, picture: &Picture, at: Option<usize>) -> fmt::Result {
    let ((nodes, frames, groups), deeper) = (picture.contents(at), &format!("{indent}  "));
    nodes.iter().try_for_each(|it| node(f, indent, it))?;
    for frame in frames {
        writeln!(f, "{indent}subgraph cluster_{} {{", frame.id)?;
        writeln!(f, "{deeper}label=<{}>; labeljust=l;", markup(&frame.title))?;
        writeln!(f, "{deeper}style=rounded; color=\"{FRAME_BORDER}\"; margin=14;")?;
        frame.nodes.iter().try_for_each(|it| node(f, deeper, it))?;
        frame.edges.iter().try_for_each(|it| edge(f, deeper, it, &picture.frames))?;
        writeln!(f, "{indent}}}")?;
    }
    for (index, inner) in groups {
        writeln!(f, "{indent}subgraph cluster_s{index} {{")?;
        writeln!(f, "{deeper}label=<{}>; labeljust=l; margin=18;", markup(&inner.title))?;
        writeln!(f, "{deeper}style=filled; fillcolor=\"{GROUP_FILL}\"; color=\"{FRAME_BORDER}\";")?;
        group(f, deeper, picture, Some(index))?;
        writeln!(f, "{indent}}}")?;
    }
    Ok(())
}

fn node(f: &mut Formatter<'_>, indent: &str, node: &Node) -> fmt::Result {
    let look = match node.role {
        Role::Agent | Role::ExposedAgent => "style=\"filled,rounded\"",
        Role::Function => "style=filled",
        Role::Flow => "style=filled, peripheries=2",
        Role::Person | Role::Marker => "style=filled, shape=oval, margin=0.04",
        Role::Junction => "style=filled, shape=point, height=0.1",
    };
    let (fill, border) = node.role.colours();
    let (id, label) = (&node.id, markup(&node.label));
    writeln!(f, "{indent}{id} [label=<{label}>, {look}, fillcolor=\"{fill}\", color=\"{border}\"];")
}

fn edge(f: &mut Formatter<'_>, indent: &str, edge: &Edge, frames: &[Frame]) -> fmt::Result {
    let mut attributes = format!("color=\"{}\"", edge.route.colour());
    attributes += match edge.route {
        _ if edge.both_ways => ", dir=both",
        Route::Handoff | Route::Next => "",
        Route::Redirect => ", penwidth=2.5",
        Route::Jump | Route::Aside => ", style=dashed",
        Route::Repeat => ", style=dashed, constraint=false",
    };
    if !edge.label.is_empty() {
        // A table keeps the text off the line.
        attributes += &format!(
            ", label=<<table border=\"0\"><tr><td>{}</td></tr></table>>",
            markup(&edge.label)
        );
    }
    // An edge cannot end at a cluster, so it aims for the first step and stops at the border.
    let mut to = &edge.to;
    if let Some(first) = frames.iter().find(|it| it.id == *to).and_then(|it| it.nodes.first()) {
        attributes += &format!(", lhead=cluster_{to}");
        to = &first.id;
    }
    writeln!(f, "{indent}{} -> {to} [{attributes}];", edge.from)
}

fn markup(label: &Label) -> String {
    label.markup("<br/>", escape)
}

/// Graphviz expands `\N` and the like even in an HTML label.
fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('\\', "\\\\")
}
