from django.urls import path

from seats import views

urlpatterns = [
    path("", views.home, name="home"),
    path("sign-in", views.sign_in, name="sign-in"),
    path("connect", views.connect, name="connect"),
    path("inbox", views.inbox, name="inbox"),
    path("seats/<int:seat_id>/book", views.book, name="book"),
    path("seats/<int:seat_id>/give-up", views.give_up, name="give-up"),
]
