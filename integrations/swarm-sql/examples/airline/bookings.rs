//! The airline's data, behind a trait. Nothing here knows of agents.

use async_trait::async_trait;
use rust_decimal::Decimal;
use uuid::Uuid;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

pub struct Booking {
    pub id: Uuid,
    pub flight: String,
    pub is_cancelled: bool,
    pub fare: Decimal,
    pub refunded: Decimal,
}

#[async_trait]
pub trait Bookings: Send + Sync {
    async fn of_passenger(&self, passenger: Uuid) -> Result<Vec<Booking>>;

    /// Pays the amount back, once for each key. It fails if the refunds would exceed the fare.
    async fn refund(&self, booking: Uuid, euros: Decimal, key: &str) -> Result<()>;

    /// Gives the passengers who were booked on it.
    async fn cancel_flight(&self, flight: &str) -> Result<Vec<Uuid>>;
}
