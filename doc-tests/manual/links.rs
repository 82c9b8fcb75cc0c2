use std::fs;
use std::path::Path;

use pulldown_cmark::{Event, Options, Parser, Tag};

const PAGES: [&str; 5] = [
    "../*.md",
    "../docs/**/*.md",
    "../swarm-*/README.md",
    "../integrations/*/README.md",
    "../benches/*/README.md",
];

/// The anchors that GitHub gives to a page's headings.
fn anchors(page: &Path) -> Vec<String> {
    let text = fs::read_to_string(page).unwrap().to_lowercase();
    let kept = |c: &char| c.is_alphanumeric() || "-_ ".contains(*c);
    Parser::new(&text)
        .into_offset_iter()
        .filter(|(event, _)| matches!(event, Event::Start(Tag::Heading { .. })))
        .map(|(_, range)| text[range].chars().filter(kept).collect::<String>())
        .map(|heading| heading.trim().replace(' ', "-"))
        .collect()
}

fn leads_somewhere(page: &Path, link: &str) -> bool {
    let (path, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = if path.is_empty() { page.to_owned() } else { page.with_file_name(path) };
    target.exists() && (anchor.is_empty() || anchors(&target).iter().any(|it| it == anchor))
}

#[test]
fn every_relative_link_leads_somewhere() {
    let mut broken = Vec::new();
    for page in PAGES.iter().flat_map(|pattern| glob::glob(pattern).unwrap()) {
        let page = page.unwrap();
        for event in Parser::new_ext(&fs::read_to_string(&page).unwrap(), Options::ENABLE_TABLES) {
            if let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event
                && !dest_url.contains(':')
                && !leads_somewhere(&page, &dest_url)
            {
                broken.push(format!("{}: {dest_url}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
