"""Large cities that no timezone is named after, and abbreviations, which CLDR's lists therefore lack."""

OTHER_NAMES = {
    "Africa/Johannesburg": "Cape Town, Kapstadt, Ciudad del Cabo, Cidade do Cabo, Кейптаун",
    "America/Bogota": "Medellín, Медельин",
    "America/Chicago": "Houston, Хьюстон, Dallas, Даллас, CDT",
    "America/Denver": "MDT",
    "America/Los_Angeles": "San Francisco, São Francisco, Сан-Франциско, Seattle, Сиэтл, PST, PDT",
    "America/Mexico_City": "Guadalajara, Гвадалахара, CDMX",
    "America/New_York": "Washington, Вашингтон, Boston, Бостон, Miami, Майами, Atlanta, Атланта, NYC, EST, EDT",
    "America/Sao_Paulo": "Rio de Janeiro, Рио-де-Жанейро, Brasília, Бразилиа, Belo Horizonte, Porto Alegre, BRT",
    "Asia/Almaty": "Astana, Астана",
    "Asia/Dubai": "Abu Dhabi, Абу-Даби",
    "Asia/Ho_Chi_Minh": "Hanoi, Ханой",
    "Asia/Kolkata": "Mumbai, Bombay, Мумбаи, Delhi, New Delhi, Neu-Delhi, Nueva Delhi, Дели, Bengaluru, Bangalore",
    "Asia/Shanghai": "Beijing, Peking, Pekín, Pequim, Пекин, Shenzhen, Шэньчжэнь",
    "Asia/Tokyo": "Osaka, Осака, JST",
    "Europe/Berlin": "Munich, München, Muenchen, Munique, Мюнхен, Hamburg, Hamburgo, Гамбург, Cologne, Köln, Koeln, "
    "Frankfurt, Франкфурт, Stuttgart, CEST, MEZ, MESZ",
    "Europe/Istanbul": "Ankara, Анкара",
    "Europe/Lisbon": "Porto, Oporto, Порту",
    "Europe/London": "Manchester, Манчестер, Edinburgh, UK",
    "Europe/Madrid": "Barcelona, Барселона, Seville, Sevilla, Севилья",
    "Europe/Moscow": "Saint Petersburg, St Petersburg, Sankt Petersburg, San Petersburgo, São Petersburgo, "
    "Санкт-Петербург, Петербург, СПб, Kazan, Казань, Нижний Новгород, Краснодар, Ростов-на-Дону, MSK, МСК",
    "Europe/Rome": "Milan, Milano, Mailand, Milão, Милан",
    "Europe/Zurich": "Geneva, Genf, Ginebra, Genebra, Женева, Bern, Берн, Basel",
}
