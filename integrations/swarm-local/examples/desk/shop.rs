//! A shop's help desk, with a few records to ask about.

use swarm_core::prelude::*;

pub fn look_up(id: &str, records: &[(&str, &'static str)]) -> Result<&'static str, ToolError> {
    let id = id.trim_start_matches('#');
    let record = records.iter().find(|(known, _)| known.eq_ignore_ascii_case(id));
    record.map(|(_, fact)| *fact).ok_or_else(|| ToolError::new("There is no such record."))
}

/// Look up an invoice's amount and whether it is paid.
#[tool]
pub fn invoice_status(invoice_id: &str) -> Result<&'static str, ToolError> {
    let invoices = [
        ("INV-204", "$84.50, overdue."),
        ("INV-310", "$129.00, due on 30 June."),
        ("INV-455", "$42.00, paid on 2 May."),
    ];
    look_up(invoice_id, &invoices)
}

/// Look up when a refund will arrive.
#[tool]
pub fn refund_status(refund_id: &str) -> Result<&'static str, ToolError> {
    look_up(refund_id, &[("R-88", "Approved, and will arrive by 12 June.")])
}

/// Look up an order and its tracking number.
#[tool]
pub fn find_order(order_id: &str) -> Result<&'static str, ToolError> {
    let orders = [
        ("1042", "Shipped on 3 May with tracking number ZX88123."),
        ("55310", "Packed, and ships on Friday."),
        ("60218", "Still being packed, and ships on Monday."),
        ("73304", "Shipped with tracking number PM51260."),
        ("91577", "Cancelled at the customer's request."),
    ];
    look_up(order_id, &orders)
}

/// Find where a parcel is now.
#[tool]
pub fn track_parcel(tracking_number: &str) -> Result<&'static str, ToolError> {
    let parcels = [
        ("ZX88123", "At the Leeds depot."),
        ("KL40977", "Out for delivery in Bristol."),
        ("PM51260", "At the sorting centre in Glasgow."),
    ];
    look_up(tracking_number, &parcels)
}

/// Look up when a product's warranty ends.
#[tool]
pub fn warranty(serial_number: &str) -> Result<&'static str, ToolError> {
    let products = [
        ("KT-9921", "Covered until March 2028."),
        ("BL-7730", "Covered until August 2029."),
        ("448120", "Covered until January 2027."),
    ];
    look_up(serial_number, &products)
}

/// Look up the progress of a repair.
#[tool]
pub fn repair_status(ticket_id: &str) -> Result<&'static str, ToolError> {
    let repairs =
        [("T-17", "Waiting for a new battery."), ("T-502", "The screen is being replaced.")];
    look_up(ticket_id, &repairs)
}

/// Greets the customer.
#[agent]
pub fn triage() -> &'static str {
    "You are the front desk of a shop. Send the customer to the right colleague."
}

/// Invoices, charges and refunds.
#[agent(tools = [invoice_status, refund_status])]
pub fn billing() -> &'static str {
    "You handle invoices and refunds."
}

/// Orders, parcels and deliveries.
#[agent(tools = [find_order, track_parcel])]
pub fn shipping() -> &'static str {
    "You handle orders and deliveries."
}

/// Broken products, warranties and repair tickets.
#[agent(tools = [warranty, repair_status])]
pub fn repairs() -> &'static str {
    "You handle repairs and warranties."
}

swarm! {
    pub Shop() {
        agents: [triage, billing, shipping, repairs];
        start: triage;

        triage -> billing;
        triage -> shipping;
        triage -> repairs;
        peers: [billing, shipping, repairs];
    }
}
