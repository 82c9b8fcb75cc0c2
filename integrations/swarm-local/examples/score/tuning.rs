//! The model-labelled messages on which the prompt and the grammar were tuned.

use crate::case::{Case, case};

#[rustfmt::skip]
pub const SHOP: [Case; 12] = [
    case("How much do I owe on invoice INV-310?", &["billing"], &[("invoice_status", "INV-310")], &["129"]),
    case("did my payment for INV-455 go through", &["billing"], &[("invoice_status", "INV-455")], &["paid|went through"]),
    case("I'm still waiting for my money back, refund R-88.", &["billing"], &[("refund_status", "R-88")], &["12 June|June 12"]),
    case("Hi there! Has order 60218 left your warehouse yet?", &["shipping"], &[("find_order", "60218")], &["Monday"]),
    case("My tracking number is KL40977. Where's the box?", &["shipping"], &[("track_parcel", "KL40977")], &["Bristol"]),
    case("Where is the parcel for order 73304 right now?", &["shipping"], &[("find_order", "73304"), ("track_parcel", "PM51260")], &["Glasgow"]),
    case("Is my blender still under warranty? The serial is BL-7730.", &["repairs"], &[("warranty", "BL-7730")], &["2029"]),
    case("Any news on ticket T-502? I sent my laptop in to be fixed two weeks ago.", &["repairs"], &[("repair_status", "T-502")], &["screen"]),
    case("When does the guarantee on serial number 448120 run out?", &["repairs"], &[("warranty", "448120")], &["2027"]),
    case("Could you check order 91577 for me please", &["shipping"], &[("find_order", "91577")], &["cancel"]),
    case("Is invoice INV-204 paid, and when will refund R-88 arrive?", &["billing"], &[("invoice_status", "INV-204"), ("refund_status", "R-88")], &["overdue", "12 June|June 12"]),
    case("I need the amount of invoice INV-310, and also news of repair ticket T-17.", &["billing", "repairs"], &[("invoice_status", "INV-310"), ("repair_status", "T-17")], &["129", "battery"]),
];

#[rustfmt::skip]
pub const CAMPUS: [Case; 12] = [
    case("When do I have to return loan L-2291?", &["library"], &[("loan_due_date", "L-2291")], &["14 October|October 14"]),
    case("Do you have a copy of Middlemarch on the shelves?", &["library"], &[("find_book", "Middlemarch")], &["floor 3"]),
    case("what are the fines on library card 300871", &["library"], &[("card_fines", "300871")], &["4.20"]),
    case("What time is the exam for CHEM101?", &["registry"], &[("exam_date", "CHEM101")], &["9:30"]),
    case("Are there any places left in HIST240? I'd like to enrol.", &["registry"], &[("free_places", "HIST240")], &["7"]),
    case("Good morning. Which room is the MATH205 exam in?", &["registry"], &[("exam_date", "MATH205")], &["Hall B"]),
    case("I applied for a dorm room, application H-6120. Did I get one?", &["housing"], &[("application_status", "H-6120")], &["waiting list"]),
    case("How much is the rent for room 418?", &["housing"], &[("room_rent", "418")], &["560"]),
    case("Checking on my accommodation application, the number is H-7045.", &["housing"], &[("application_status", "H-7045")], &["Elm Court"]),
    case("I borrowed a book (loan L-8830) and can't remember the deadline.", &["library"], &[("loan_due_date", "L-8830")], &["2 November|November 2"]),
    case("When is the CHEM101 exam, and are there places left in HIST240?", &["registry"], &[("exam_date", "CHEM101"), ("free_places", "HIST240")], &["9:30", "7 places"]),
    case("What are the fines on card 300871? And what is the rent for room 418?", &["library", "reception", "housing"], &[("card_fines", "300871"), ("room_rent", "418")], &["4.20", "560"]),
];
