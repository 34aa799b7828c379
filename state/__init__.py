"""The tables and records that change while serving, and the ledger of withdrawals. Private."""
