//! The model-labelled messages on which the prompt and the grammar were tuned.

use swarm_test::eval::Case;

use crate::campus::*;
use crate::labels::cases;
use crate::shop::*;

pub fn shop() -> Vec<Case<Shop>> {
    cases! {
        start: triage;
        "How much do I owe on invoice INV-310?" => [billing], [invoice_status("INV-310")], ["129"];
        "did my payment for INV-455 go through" => [billing], [invoice_status("INV-455")], ["paid" | "went through"];
        "I'm still waiting for my money back, refund R-88." => [billing], [refund_status("R-88")], ["12 June" | "June 12"];
        "Hi there! Has order 60218 left your warehouse yet?" => [shipping], [find_order("60218")], ["Monday"];
        "My tracking number is KL40977. Where's the box?" => [shipping], [track_parcel("KL40977")], ["Bristol"];
        "Where is the parcel for order 73304 right now?" => [shipping], [find_order("73304"), track_parcel("PM51260")], ["Glasgow"];
        "Is my blender still under warranty? The serial is BL-7730." => [repairs], [warranty("BL-7730")], ["2029"];
        "Any news on ticket T-502? I sent my laptop in to be fixed two weeks ago." => [repairs], [repair_status("T-502")], ["screen"];
        "When does the guarantee on serial number 448120 run out?" => [repairs], [warranty("448120")], ["2027"];
        "Could you check order 91577 for me please" => [shipping], [find_order("91577")], ["cancel"];
        "Is invoice INV-204 paid, and when will refund R-88 arrive?" => [billing], [invoice_status("INV-204"), refund_status("R-88")], ["overdue", "12 June" | "June 12"];
        "I need the amount of invoice INV-310, and also news of repair ticket T-17." => [billing, repairs], [invoice_status("INV-310"), repair_status("T-17")], ["129", "battery"];
    }
}

pub fn campus() -> Vec<Case<Campus>> {
    cases! {
        start: reception;
        "When do I have to return loan L-2291?" => [library], [loan_due_date("L-2291")], ["14 October" | "October 14"];
        "Do you have a copy of Middlemarch on the shelves?" => [library], [find_book("Middlemarch")], ["floor 3"];
        "what are the fines on library card 300871" => [library], [card_fines("300871")], ["4.20"];
        "What time is the exam for CHEM101?" => [registry], [exam_date("CHEM101")], ["9:30"];
        "Are there any places left in HIST240? I'd like to enrol." => [registry], [free_places("HIST240")], ["7"];
        "Good morning. Which room is the MATH205 exam in?" => [registry], [exam_date("MATH205")], ["Hall B"];
        "I applied for a dorm room, application H-6120. Did I get one?" => [housing], [application_status("H-6120")], ["waiting list"];
        "How much is the rent for room 418?" => [housing], [room_rent("418")], ["560"];
        "Checking on my accommodation application, the number is H-7045." => [housing], [application_status("H-7045")], ["Elm Court"];
        "I borrowed a book (loan L-8830) and can't remember the deadline." => [library], [loan_due_date("L-8830")], ["2 November" | "November 2"];
        "When is the CHEM101 exam, and are there places left in HIST240?" => [registry], [exam_date("CHEM101"), free_places("HIST240")], ["9:30", "7 places"];
        "What are the fines on card 300871? And what is the rent for room 418?" => [library, reception, housing], [card_fines("300871"), room_rent("418")], ["4.20", "560"];
    }
}
