-- Yours to edit: fourA writes this file only where it is missing.
Config = {
    -- Level, open ground, as { x, y, z } at about a standing player's position.
    outdoors = {
        { -1336.0, -3044.0, 13.9 }, -- Los Santos airport
        { 1747.0, 3273.7, 41.1 }, -- Sandy Shores airfield
        { 2121.7, 4796.3, 41.1 }, -- McKenzie airfield
        { -2047.4, 3132.1, 32.8 }, -- Fort Zancudo
        { 195.2, -933.8, 30.7 }, -- Legion Square
        { -1670.7, -1125.0, 13.0 }, -- Del Perro pier
        { 760.4, -2943.2, 5.8 }, -- the docks
    },
    indoors = {
        { 229.96, -981.79, -99.0 }, -- the ten-car garage
        { 197.82, -1002.29, -99.0 }, -- the six-car garage
    },

    -- Adults in street or office clothes. Each wears its model's default outfit.
    models = {
        young_men = {
            'a_m_y_business_01', 'a_m_y_business_02', 'a_m_y_business_03', 'a_m_y_busicas_01',
            'a_m_y_bevhills_01', 'a_m_y_genstreet_01', 'a_m_y_golfer_01', 'a_m_y_ktown_01',
        },
        middle_men = {
            'a_m_m_business_01', 'a_m_m_bevhills_01', 'a_m_m_farmer_01', 'a_m_m_golfer_01',
            'a_m_m_indian_01', 'a_m_m_ktown_01', 'a_m_m_soucent_01', 'a_m_m_tourist_01',
        },
        old_men = { 'a_m_o_genstreet_01', 'a_m_o_ktown_01', 'a_m_o_soucent_01' },
        young_women = {
            'a_f_y_business_01', 'a_f_y_business_02', 'a_f_y_business_03', 'a_f_y_business_04',
            'a_f_y_golfer_01', 'a_f_y_hipster_02',
        },
        middle_women = {
            'a_f_m_business_02', 'a_f_m_bevhills_01', 'a_f_m_ktown_01', 'a_f_m_ktown_02',
            'a_f_m_soucent_01', 'a_f_m_tourist_01',
        },
        old_women = { 'a_f_o_genstreet_01', 'a_f_o_indian_01', 'a_f_o_ktown_01', 'a_f_o_soucent_01' },
    },

    -- Degrees added to each ped's heading. Make it 180 if the peds play their clips facing backwards.
    turn = 0,
    -- How long a new place gets to load its textures, and how many frames a new pose gets to appear.
    settle_seconds = 2,
    settle_frames = 3,
    -- In metres: how far a hand or foot may be from where its clip puts it, and how uneven the ground may be.
    pose_tolerance = 0.3,
    ground_tolerance = 0.12,
    -- JPEG quality, from 0 to 1.
    quality = 0.95,
    -- How long the game gets to load one thing, and how long the server waits for the game.
    load_seconds = 15,
    timeout_seconds = 300,
}
