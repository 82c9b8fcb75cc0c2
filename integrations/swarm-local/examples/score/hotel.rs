//! A hotel's front desk: the domain that is scored, and that nothing was tuned on.

use swarm_core::prelude::*;
use swarm_test::eval::Case;

use crate::labels::cases;
use crate::shop::look_up;

/// Look up a booking's dates and room number.
#[tool]
fn find_booking(booking_code: &str) -> Result<&'static str, ToolError> {
    let bookings = [
        ("BK-5521", "Arrives on 9 March and leaves on 12 March."),
        ("BK-7093", "Arrives on 21 April and leaves on 26 April."),
        ("BK-1368", "Cancelled on 2 February."),
        ("BK-4402", "Checked in, in room 507."),
        ("BK-8815", "Checked in, in room 233."),
    ];
    look_up(booking_code, &bookings)
}

/// Look up a room's floor, bed and view.
#[tool]
fn room_details(room_number: &str) -> Result<&'static str, ToolError> {
    let rooms = [
        ("507", "Fifth floor, king bed, harbour view."),
        ("233", "Second floor, twin beds, garden view."),
        ("614", "Sixth floor, queen bed, mountain view."),
        ("120", "First floor, single bed, courtyard view."),
    ];
    look_up(room_number, &rooms)
}

/// Look up the balance of a guest's bill.
#[tool]
fn bill_balance(bill_number: &str) -> Result<&'static str, ToolError> {
    let bills = [
        ("F-3019", "$412.80 is outstanding."),
        ("F-6644", "$75.25 is outstanding."),
        ("F-2750", "$238.00 is outstanding."),
    ];
    look_up(bill_number, &bills)
}

/// Look up the points on a loyalty account.
#[tool]
fn loyalty_points(member_number: &str) -> Result<&'static str, ToolError> {
    look_up(member_number, &[("880214", "940 points."), ("517733", "365 points.")])
}

/// Look up what is left on a gift voucher.
#[tool]
fn voucher_value(voucher_code: &str) -> Result<&'static str, ToolError> {
    look_up(voucher_code, &[("GV-902", "$60 is left."), ("GV-177", "$145 is left.")])
}

/// Look up when an airport shuttle picks the guest up.
#[tool]
fn shuttle_pickup(shuttle_reference: &str) -> Result<&'static str, ToolError> {
    let shuttles = [
        ("SH-48", "Leaves at 6:45 from the north entrance."),
        ("SH-91", "Leaves at 11:20 from the car park."),
    ];
    look_up(shuttle_reference, &shuttles)
}

/// Look up whether a lost item has been found.
#[tool]
fn lost_item(report_number: &str) -> Result<&'static str, ToolError> {
    let reports =
        [("LP-306", "Found in the sauna."), ("LP-559", "Found, and posted on Wednesday.")];
    look_up(report_number, &reports)
}

/// Look up a restaurant's opening hours.
#[tool]
fn opening_hours(restaurant: &str) -> Result<&'static str, ToolError> {
    look_up(restaurant, &[("Saffron", "Open from 5:30 pm to 10:15 pm.")])
}

/// Greets the guest.
#[agent]
fn front_desk() -> &'static str {
    "You are the front desk of a hotel. Send the guest to the right colleague."
}

/// Bookings, dates of stay and rooms.
#[agent(tools = [find_booking, room_details])]
fn reservations() -> &'static str {
    "You handle bookings and rooms."
}

/// Bills, loyalty points and gift vouchers.
#[agent(tools = [bill_balance, loyalty_points, voucher_value])]
fn accounts() -> &'static str {
    "You handle bills, loyalty points and vouchers."
}

/// Airport shuttles, lost property and restaurants.
#[agent(tools = [shuttle_pickup, lost_item, opening_hours])]
fn concierge() -> &'static str {
    "You handle shuttles, lost property and restaurants."
}

swarm! {
    pub Hotel() {
        agents: [front_desk, reservations, accounts, concierge];
        start: front_desk;

        front_desk -> reservations;
        front_desk -> accounts;
        front_desk -> concierge;
        peers: [reservations, accounts, concierge];
    }
}

/// Model-labelled. The last four need two calls, and the very last a second handoff too.
pub fn cases() -> Vec<Case<Hotel>> {
    cases! {
        start: front_desk;
        "What day do I check out? My booking is BK-5521." => [reservations], [find_booking("BK-5521")], ["12 March" | "March 12"];
        "hi, can you remind me when we arrive for BK-7093" => [reservations], [find_booking("BK-7093")], ["21 April" | "April 21"];
        "I never got a confirmation email. Is booking BK-1368 still on?" => [reservations], [find_booking("BK-1368")], ["cancel"];
        "What can you see from the window of room 614?" => [reservations], [room_details("614")], ["mountain"];
        "My mother will be in room 120. What sort of bed does it have?" => [reservations], [room_details("120")], ["single"];
        "How much is left to pay on bill F-3019?" => [accounts], [bill_balance("F-3019")], ["412.80"];
        "Good evening. I'd like to know what I owe before I leave, the bill number is F-6644." => [accounts], [bill_balance("F-6644")], ["75.25"];
        "how many points have i got, member 880214" => [accounts], [loyalty_points("880214")], ["940"];
        "I've stayed with you three times this year. What's the total on loyalty account 517733?" => [accounts], [loyalty_points("517733")], ["365"];
        "My sister gave me voucher GV-902 for my birthday. Is there anything left on it?" => [accounts], [voucher_value("GV-902")], ["$60"];
        "Gift voucher GV-177: remaining value, please." => [accounts], [voucher_value("GV-177")], ["145"];
        "What time does my ride to the airport leave? The reference is SH-48." => [concierge], [shuttle_pickup("SH-48")], ["6:45"];
        "Where should we wait for shuttle SH-91?" => [concierge], [shuttle_pickup("SH-91")], ["car park"];
        "I left my watch behind last weekend and filed report LP-306. Has it turned up?" => [concierge], [lost_item("LP-306")], ["sauna"];
        "Any sign of my daughter's teddy bear? Lost property report LP-559." => [concierge], [lost_item("LP-559")], ["Wednesday"];
        "How late can we eat at Saffron?" => [concierge], [opening_hours("Saffron")], ["10:15"];
        "What view does the room for booking BK-4402 have?" => [reservations], [find_booking("BK-4402"), room_details("507")], ["harbour" | "harbor"];
        "Find out which room booking BK-8815 is in, and tell me what beds that room has." => [reservations], [find_booking("BK-8815"), room_details("233")], ["twin"];
        "What do I owe on bill F-2750, and how much is left on voucher GV-902?" => [accounts], [bill_balance("F-2750"), voucher_value("GV-902")], ["238", "$60"];
        "Two things: the balance of bill F-6644, and then when shuttle SH-48 leaves." => [accounts, concierge], [bill_balance("F-6644"), shuttle_pickup("SH-48")], ["75.25", "6:45"];
    }
}
