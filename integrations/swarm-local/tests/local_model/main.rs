//! Tests on a tiny model of arbitrary weights, and ignored ones on real models.

mod loading;
mod real;
mod replies;
mod tiny;
