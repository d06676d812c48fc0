//! The simulator and the contract check, tried with toy machines.

mod contract;
mod links;
mod nodes;
mod replay;
mod toys;
