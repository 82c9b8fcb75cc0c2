//! The bookings in a SQLite file, with amounts in cents.

use std::path::Path;

use async_trait::async_trait;
use rust_decimal::Decimal;
use sqlx::sqlite::{SqliteConnectOptions, SqlitePool};
use uuid::{Uuid, uuid};

use super::bookings::{Booking, Bookings, Result};

/// The one passenger in the sample data.
pub const ADA: Uuid = uuid!("0192f0c1-5a3e-7c40-8f11-2b6d9e4a7c01");

const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS bookings (
        id TEXT PRIMARY KEY, passenger TEXT, flight TEXT, cancelled INTEGER, fare INTEGER
    );
    CREATE TABLE IF NOT EXISTS refunds (key TEXT PRIMARY KEY, booking TEXT, cents INTEGER);
    CREATE VIEW IF NOT EXISTS balances AS
        SELECT *, (SELECT coalesce(sum(cents), 0) FROM refunds WHERE booking = id) AS refunded
        FROM bookings;";

pub struct Database(SqlitePool);

impl Database {
    pub async fn open(file: &Path) -> Result<Self> {
        let options = SqliteConnectOptions::new().filename(file).create_if_missing(true);
        let pool = SqlitePool::connect_with(options).await?;
        sqlx::raw_sql(SCHEMA).execute(&pool).await?;
        sqlx::query("INSERT OR IGNORE INTO bookings VALUES (?, ?, 'LH400', FALSE, 48990)")
            .bind("0192f0c1-5a3e-7c40-8f11-2b6d9e4a7c02")
            .bind(ADA.to_string())
            .execute(&pool)
            .await?;
        Ok(Self(pool))
    }
}

#[async_trait]
impl Bookings for Database {
    async fn of_passenger(&self, passenger: Uuid) -> Result<Vec<Booking>> {
        let query =
            "SELECT id, flight, cancelled, fare, refunded FROM balances WHERE passenger = ?";
        let rows: Vec<(String, String, bool, i64, i64)> =
            sqlx::query_as(query).bind(passenger.to_string()).fetch_all(&self.0).await?;
        let booking = |(id, flight, is_cancelled, fare, refunded): (String, _, _, _, _)| {
            let (fare, refunded) = (Decimal::new(fare, 2), Decimal::new(refunded, 2));
            Ok(Booking { id: id.parse()?, flight, is_cancelled, fare, refunded })
        };
        rows.into_iter().map(booking).collect()
    }

    async fn refund(&self, booking: Uuid, euros: Decimal, key: &str) -> Result<()> {
        // One statement, so that two refunds at once cannot both take the last euro.
        let query = "INSERT INTO refunds SELECT ?1, id, ?3 FROM balances
            WHERE id = ?2 AND (refunded + ?3 <= fare OR ?1 IN (SELECT key FROM refunds))
            ON CONFLICT (key) DO UPDATE SET key = key";
        let cents = i64::try_from(euros * Decimal::ONE_HUNDRED)?;
        let insert = sqlx::query(query).bind(key).bind(booking.to_string()).bind(cents);
        match insert.execute(&self.0).await?.rows_affected() {
            0 => Err("the refunds would exceed the fare".into()),
            _ => Ok(()),
        }
    }

    async fn cancel_flight(&self, flight: &str) -> Result<Vec<Uuid>> {
        let query = "UPDATE bookings SET cancelled = TRUE WHERE flight = ? RETURNING passenger";
        let passengers: Vec<String> =
            sqlx::query_scalar(query).bind(flight).fetch_all(&self.0).await?;
        passengers.iter().map(|id| Ok(id.parse()?)).collect()
    }
}
