//! Exports a turn's spans over OTLP: a handoff, then a nested chat with parallel steps.
//!
//! `cargo run -p swarm-showcase --example otlp`
//!
//! The spans go to `OTEL_EXPORTER_OTLP_ENDPOINT`, by default `http://localhost:4318`. With
//! `--content` they hold prompts and arguments too. The model is scripted unless `SWARM_MODEL` is set.

#[cfg(test)]
mod tests;
mod travel;

use std::env;
use std::error::Error;

use opentelemetry::trace::TracerProvider;
use opentelemetry_otlp::SpanExporter;
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::trace::SdkTracerProvider;
use swarm_core::Model;
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::prelude::*;

/// Sends every span from now on to the exporter, and warnings to the terminal.
fn install(exporter: SpanExporter) -> SdkTracerProvider {
    let provider = SdkTracerProvider::builder()
        .with_resource(Resource::builder().with_service_name("travel-desk").build())
        .with_batch_exporter(exporter)
        .build();
    let traces = tracing_opentelemetry::layer().with_tracer(provider.tracer("swarm"));
    let log = tracing_subscriber::fmt::layer().with_filter(LevelFilter::WARN);
    tracing_subscriber::registry().with(LevelFilter::INFO).with(traces).with(log).init();
    provider
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let content = match env::args().nth(1).as_deref() {
        None => false,
        Some("--content") => true,
        Some(other) => return Err(format!("the only option is `--content`, not `{other}`").into()),
    };
    let model = if env::var_os("SWARM_MODEL").is_some_and(|model| !model.is_empty()) {
        Model::from_env()?
    } else {
        println!("SWARM_MODEL is not set, so the model's replies are scripted.");
        Model::from_fn(|request| Ok(travel::scripted(request)))
    };
    let provider = install(SpanExporter::builder().with_http().build()?);

    println!("user: {}", travel::QUESTION);
    let swarm = travel::Travel::new(model).trace_content(content);
    let turn = swarm.conversation(()).send(travel::QUESTION).await;
    if let Ok(turn) = &turn {
        println!("{}: {}", turn.agent(), turn.text());
    }

    // A failed turn has spans too. `shutdown` alone would send them, but not report a failure.
    let exported = provider.force_flush().and(provider.shutdown());
    turn?;
    exported.map_err(|error| format!("no collector took the spans: {error}"))?;
    println!("The spans are exported, as the service `travel-desk`.");
    Ok(())
}
