//! A university's front office, whose desks hand back to the reception.

use swarm_core::prelude::*;

use crate::shop::look_up;

/// Look up when a borrowed book is due back.
#[tool]
pub fn loan_due_date(loan_id: &str) -> Result<&'static str, ToolError> {
    look_up(loan_id, &[("L-2291", "Due on 14 October."), ("L-8830", "Due on 2 November.")])
}

/// Search the catalogue for a book.
#[tool]
pub fn find_book(title: &str) -> Result<&'static str, ToolError> {
    look_up(title, &[("Middlemarch", "Available on floor 3.")])
}

/// Look up the fines owed on a library card.
#[tool]
pub fn card_fines(card_number: &str) -> Result<&'static str, ToolError> {
    look_up(card_number, &[("300871", "$4.20 is owed.")])
}

/// Look up when and where a course's exam is held.
#[tool]
pub fn exam_date(course_code: &str) -> Result<&'static str, ToolError> {
    let exams = [
        ("CHEM101", "5 December at 9:30, in Hall A."),
        ("MATH205", "8 December at 14:00, in Hall B."),
    ];
    look_up(course_code, &exams)
}

/// Look up how many places are left on a course.
#[tool]
pub fn free_places(course_code: &str) -> Result<&'static str, ToolError> {
    look_up(course_code, &[("HIST240", "7 places are left.")])
}

/// Look up the status of a housing application.
#[tool]
pub fn application_status(application_id: &str) -> Result<&'static str, ToolError> {
    let applications =
        [("H-6120", "On the waiting list."), ("H-7045", "Accepted, for a room in Elm Court.")];
    look_up(application_id, &applications)
}

/// Look up a room's monthly rent.
#[tool]
pub fn room_rent(room_number: &str) -> Result<&'static str, ToolError> {
    look_up(room_number, &[("418", "$560 a month.")])
}

/// Greets the student.
#[agent]
pub fn reception() -> &'static str {
    "You are a university's reception. Send the student to the right office."
}

/// Books, loans and library fines.
#[agent(tools = [loan_due_date, find_book, card_fines])]
pub fn library() -> &'static str {
    "You work at the library desk."
}

/// Courses, enrolment and exams.
#[agent(tools = [exam_date, free_places])]
pub fn registry() -> &'static str {
    "You handle courses and exams."
}

/// Student rooms, rent and housing applications.
#[agent(tools = [application_status, room_rent])]
pub fn housing() -> &'static str {
    "You handle student housing."
}

swarm! {
    pub Campus() {
        agents: [reception, library, registry, housing];
        start: reception;

        reception -> library;
        reception -> registry;
        reception -> housing;
        library -> reception;
        registry -> reception;
        housing -> reception;
    }
}
