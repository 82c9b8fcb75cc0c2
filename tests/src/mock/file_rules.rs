//! The forms of images and PDFs that the hosted APIs take.

use serde_json::Value;

use super::received::{file, text};
use super::rules::{Verdict, require};
use super::{Format, Received};

const PDF_DATA: &str = "data:application/pdf;base64,";

pub(super) fn check(request: &Received) -> Verdict {
    for part in request.result_parts() {
        let is_taken = request.format != Format::Gemini
            || part["inlineData"].is_object() && !request.model().contains("gemini-2");
        require(is_taken, "a function response cannot hold this part")?;
    }
    for message in request.messages().iter().filter(|message| message["role"] == "tool") {
        require(message["content"].is_string(), "a tool's message holds only text")?;
    }
    let is_pdf = |base64: &Value| text(base64).starts_with("JVBERi");
    require(!request.messages().iter().any(|it| is_pdf(&it["images"][0])), "a PDF as an image")?;
    let mut files = request.parts().chain(request.result_parts()).filter(|it| file(it).is_some());
    files.try_for_each(|part| check_part(request.format, part))
}

fn check_part(format: Format, part: &Value) -> Verdict {
    let is_named_pdf = |file: &Value| {
        text(&file["file_data"]).starts_with(PDF_DATA) && text(&file["filename"]).ends_with(".pdf")
    };
    let is_image = |url: &Value| ["http", "data:image/"].iter().any(|it| text(url).starts_with(it));
    let source_is = |kind: &str| {
        part["source"]["type"] == "url" || text(&part["source"]["media_type"]).starts_with(kind)
    };
    let is_legal = match (format, text(&part["type"])) {
        (Format::Chat, "image_url") => is_image(&part["image_url"]["url"]),
        (Format::Chat, "file") => is_named_pdf(&part["file"]),
        (Format::Responses, "input_image") => is_image(&part["image_url"]),
        (Format::Responses, "input_file") if part["file_url"].is_string() => {
            part.get("filename").is_none()
        }
        (Format::Responses, "input_file") => is_named_pdf(part),
        (Format::Anthropic, "image") => source_is("image/"),
        (Format::Anthropic, "document") => source_is("application/pdf"),
        (Format::Gemini, "") => {
            let held = part.get("inlineData").unwrap_or(&part["fileData"]);
            !matches!(text(&held["mimeType"]), "" | "image/gif")
        }
        _ => false,
    };
    require(is_legal, format!("an illegal file part: {:.200}", part.to_string()))
}
