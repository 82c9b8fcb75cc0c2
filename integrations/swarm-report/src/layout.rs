//! Gives a map's boxes and arrows their positions, with dagre.

use dagre::graph::{Graph, GraphOptions};
use dagre::{EdgeLabel, LayoutOptions, NodeLabel};
use unicode_width::UnicodeWidthStr;

use crate::map::{Map, Node, Role};

// These suit the monospace text in style.css and map.js.
const COLUMN_WIDTH: f64 = 7.4;
const LINE_HEIGHT: f64 = 15.0;
const MIN_COLUMNS: usize = 6;
const MAX_COLUMNS: usize = 28;
const MARGIN: f64 = 6.0;

pub fn arrange(mut map: Map) -> Map {
    let options = GraphOptions { directed: true, multigraph: true, compound: true };
    let mut graph = Graph::with_options(options);
    map.nodes.iter_mut().flat_map(|node| &mut node.lines).for_each(shorten);
    for (index, node) in map.nodes.iter().enumerate() {
        let (width, height) = if node.role == Role::Frame { (0.0, 0.0) } else { size(node) };
        graph.set_node(id(index), Some(NodeLabel { width, height, ..NodeLabel::default() }));
        if let Some(frame) = node.frame {
            graph.set_parent(&id(index), Some(&id(frame)));
        }
    }
    for edge in &map.edges {
        graph.set_edge(id(edge.from), id(edge.to), Some(EdgeLabel::default()), None);
    }
    let spacing = LayoutOptions {
        nodesep: 28.0,
        edgesep: 22.0,
        ranksep: 30.0,
        marginx: MARGIN,
        marginy: MARGIN,
        ..LayoutOptions::default()
    };
    dagre::layout(&mut graph, Some(spacing));

    for (index, node) in map.nodes.iter_mut().enumerate() {
        if let Some(&NodeLabel { x: Some(x), y: Some(y), width, height, .. }) =
            graph.node(&id(index))
        {
            node.area = [x, y, width, height];
        }
    }
    for edge in &mut map.edges {
        if let Some(laid) = graph.edge(&id(edge.from), &id(edge.to), None) {
            edge.points = laid.points.iter().map(|point| (point.x, point.y)).collect();
        }
    }
    let corners =
        map.nodes.iter().map(|Node { area: [x, y, w, h], .. }| (x + w / 2.0, y + h / 2.0));
    let points = corners.chain(map.edges.iter().flat_map(|edge| edge.points.iter().copied()));
    let (width, height) = points.fold((0.0, 0.0), |(w, h), (x, y)| (x.max(w), y.max(h)));
    map.size = (width + MARGIN, height + MARGIN);
    map
}

fn id(node: usize) -> String {
    format!("n{node}")
}

fn shorten(line: &mut String) {
    if let Some((cut, _)) = line.char_indices().nth(MAX_COLUMNS) {
        line.replace_range(cut.., "…");
    }
}

fn size(node: &Node) -> (f64, f64) {
    let widest = node.lines.iter().map(|line| line.width()).fold(MIN_COLUMNS, usize::max) as f64;
    (widest * COLUMN_WIDTH + 22.0, node.lines.len() as f64 * LINE_HEIGHT + 14.0)
}
