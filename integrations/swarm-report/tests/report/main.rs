//! The run report: its data, and the page in a real browser.

mod branches;
mod browser;
mod chromium;
mod data;
mod files;
mod open_steps;
mod shop;
mod subswarms;
