-- Written by fourA, which replaces every script here except config.lua.
fx_version 'cerulean'
game 'gta5'

description 'Films the shots of a fourA output folder, frame by frame'
dependency 'screenshot-basic'

shared_script 'config.lua'
client_scripts { 'places.lua', 'client.lua' }
server_script 'server.lua'
