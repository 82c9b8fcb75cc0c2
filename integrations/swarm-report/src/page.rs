//! Puts the data, the style and the script into one file.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use sha2::{Digest, Sha256};

const BODY: &str = include_str!("../assets/body.html");
const STYLE: &str = include_str!("../assets/style.css");
const SCRIPT: &str = concat!(
    include_str!("../assets/dom.js"),
    include_str!("../assets/context.js"),
    include_str!("../assets/map.js"),
    include_str!("../assets/timeline.js"),
    include_str!("../assets/status.js"),
    include_str!("../assets/main.js"),
);

/// The conversation's text reaches the page only as this JSON. The policy lets nothing run or load
/// but the script and style above, and forbids that script to parse markup.
pub fn page(json: &str) -> String {
    // A browser hashes what it has parsed, which has no carriage returns whatever a checkout has.
    let (style, script) = (STYLE.replace('\r', ""), SCRIPT.replace('\r', ""));
    let hash = |text: &str| BASE64_STANDARD.encode(Sha256::digest(text));
    let policy = format!(
        "default-src 'none'; script-src 'sha256-{}'; style-src 'sha256-{}'; img-src data:; \
         base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; \
         trusted-types 'none'",
        hash(&script),
        hash(&style),
    );
    let json = json.replace('<', "\\u003c");
    format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Run report</title>
<link rel="icon" href="data:,">
<style>{style}</style>
{BODY}<script type="application/json" id="data">{json}</script>
<script type="module">{script}</script>
</html>
"#
    )
}
