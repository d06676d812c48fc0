//! Rooms and the listen server, around toy servers and around real scenes.

mod echo;
mod rooms;
mod scenes;
