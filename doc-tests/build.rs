//! Turns the Rust blocks of the manual into modules of the `manual` test.
//!
//! - A block with `fn main` is a program.
//! - Any other Rust block is a module inside the page's latest program, and sees its items.
//! - A block marked `text output` is what the block before it prints, from its `main` or its one
//!   `#[tokio::test]`. A line that ends in `…` may go on in any way.
//!
//! `PAGES=tutorial,guides/web` takes only the pages whose path contains one of those words.

use std::path::Path;
use std::{env, fs};

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

struct Block {
    language: String,
    line: usize,
    text: String,
}

fn main() {
    println!("cargo::rerun-if-changed=../README.md");
    println!("cargo::rerun-if-changed=../docs");
    println!("cargo::rerun-if-env-changed=PAGES");
    let wanted = env::var("PAGES").unwrap_or_default();

    let mut source = String::new();
    for path in ["../README.md", "../docs/**/*.md"].iter().flat_map(|p| glob::glob(p).unwrap()) {
        let path = path.unwrap().display().to_string();
        if wanted.split(',').any(|word| path.contains(word)) {
            let name = path[3..].replace(".md", "").replace(['/', '\\', '-'], "_").to_lowercase();
            let blocks = blocks(&fs::read_to_string(&path).unwrap());
            source += &format!("mod {name} {{\n{}}}\n", modules(&blocks));
        }
    }
    fs::write(Path::new(&env::var("OUT_DIR").unwrap()).join("pages.rs"), source).unwrap();
}

fn blocks(page: &str) -> Vec<Block> {
    let mut events = Parser::new(page).into_offset_iter();
    let mut blocks = Vec::new();
    while let Some((event, range)) = events.next() {
        if let Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) = event {
            let mut text = String::new();
            while let Some((Event::Text(piece), _)) = events.next() {
                text += &piece;
            }
            let line = page[..range.start].lines().count() + 1;
            blocks.push(Block { language: language.to_string(), line, text });
        }
    }
    blocks
}

fn modules(blocks: &[Block]) -> String {
    let is_program = |block: &Block| block.language == "rust" && block.text.contains("fn main(");
    let mut source = String::new();
    for group in blocks.chunk_by(|_, next| !is_program(next)) {
        source += &format!("mod line_{} {{\n", group[0].line);
        for blocks in group.chunk_by(|_, next| next.language == "text output") {
            let Block { language, line, text } = &blocks[0];
            if !language.starts_with("rust") {
                let has_output = blocks.iter().any(|block| block.language == "text output");
                assert!(!has_output, "line {line}: no Rust block prints this output");
                continue;
            }
            assert_eq!(language, "rust", "line {line}: every Rust block is compiled");
            let code = blocks.get(1).map_or(text.clone(), |output| checked(text, output));
            source += &if is_program(&blocks[0]) {
                code
            } else {
                format!("mod snippet_{line} {{\nuse super::*;\n{code}}}\n")
            };
        }
        source += "}\n";
    }
    source
}

/// The code, with a test that runs it and compares what it prints with `output`.
fn checked(code: &str, output: &Block) -> String {
    // The block's own test becomes a plain function, so that it runs only once.
    let (code, entry) = match code.split_once("#[tokio::test]\nasync fn ") {
        Some((before, test)) if !code.contains("fn main(") => (
            format!("{before}#[tokio::main(flavor = \"current_thread\")]\nasync fn {test}"),
            test.split('(').next().unwrap(),
        ),
        _ => (code.to_owned(), "main"),
    };
    let shown = &output.text;
    format!("{code}#[test] fn output() {{ crate::check(module_path!(), {entry}, {shown:?}) }}\n")
}
