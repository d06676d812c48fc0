cmake_minimum_required(VERSION 3.16)
project(tickwire_examples C)

find_package(tickwire REQUIRED)

add_executable(server server.c game.c)
target_link_libraries(server tickwire::static m)

add_executable(client client.c game.c)
target_link_libraries(client tickwire::shared m)
